/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace event by which root learns where each user stack ends, and why. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM callchain_fix

#if !defined(CALLCHAIN_FIX_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CALLCHAIN_FIX_TRACE_H

#include <linux/tracepoint.h>

#include <callchain_fix/stack_end.h>

TRACE_EVENT(user_stack,
	TP_PROTO(enum stack_end end, const u64 *frames, unsigned int count),
	TP_ARGS(end, frames, count),
	TP_STRUCT__entry(
		__array(char, end, END_NAME_SIZE)
		__dynamic_array(u64, frames, count)
	),
	TP_fast_assign(
		memcpy(__entry->end, stack_end_names[end], END_NAME_SIZE);
		memcpy(__get_dynamic_array(frames), frames, count * sizeof(*frames));
	),
	TP_printk("end=%s frames=%s", __entry->end,
		  __print_array(__get_dynamic_array(frames),
				__get_dynamic_array_len(frames) / 8, 8))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH callchain_fix
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
