/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts the time of the walks and the ends of user stacks. A timer needs preemption off. */
#ifndef CALLCHAIN_FIX_ACCOUNTING_H
#define CALLCHAIN_FIX_ACCOUNTING_H

#include <linux/perf_event.h>

#include <callchain_fix/stack_end.h>
#include <callchain_fix/sysfs.h>
#include <callchain_fix/trace.h>

/* @weight is the number of walks that this one stands for, and 0 if it is not timed. */
struct walk_timer {
	u32 start, weight;
};

/* The event exists before the module's init function runs, so this comes first there. */
void guard_trace_event(void);

struct walk_timer start_walk_timer(void);
void stop_walk_timer(struct walk_timer timer);
void trace_stack_end(enum stack_end end, const struct perf_callchain_entry *entry,
		     unsigned int first);

/* Reading the clock twice would add a tenth to a short walk, so most are not timed. */
static __always_inline struct walk_timer time_some_walks(void)
{
	if (unlikely(__this_cpu_dec_return(counters.until_timed) < 0))
		return start_walk_timer();
	return (struct walk_timer){};
}

/* The module's own frames are those of @entry from index @first on. */
static __always_inline void count_stack_end(enum stack_end end,
					    const struct perf_callchain_entry *entry,
					    unsigned int first)
{
	this_cpu_inc(counters.ended[end]);
	if (trace_user_stack_enabled())
		trace_stack_end(end, entry, first);
}

#endif
