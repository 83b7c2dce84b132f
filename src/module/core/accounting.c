// SPDX-License-Identifier: GPL-2.0-only
/* The rare paths of accounting: a walk that is timed, and a stack that is traced. */
#include <linux/module.h>
#include <linux/sched/clock.h>

#include <callchain_fix/accounting.h>
#include <callchain_fix/allowance.h>

#define CREATE_TRACE_POINTS
#include <callchain_fix/trace.h>

/* A prime, so that events which take turns are all timed. */
#define TIMING_PERIOD 17
/* tracefs has 4 KiB for an event's line, and up to 5.15 perf has 2 KiB for its record. */
#define MAX_TRACED_FRAMES 200U

/*
 * perf lets any user count an event, which would keep the module from being unloaded. A load that
 * fails frees the event even if it is open.
 */
static int may_open_event(struct trace_event_call *call, struct perf_event *event)
{
	if (event->parent)
		return 0;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	return READ_ONCE(THIS_MODULE->state) == MODULE_STATE_LIVE ? 0 : -EBUSY;
}

/* TRACE_EVENT_PERF_PERM() needs an initcall, and a module has only one. */
void __init guard_trace_event(void)
{
	WRITE_ONCE(event_user_stack.perf_perm, may_open_event);
}

struct walk_timer start_walk_timer(void)
{
	/* Whoever traces the stacks wants their cost too, from few samples. */
	const u32 weight = trace_user_stack_enabled() ? 1 : TIMING_PERIOD;

	__this_cpu_write(counters.until_timed, weight - 1);
	return (struct walk_timer){ local_clock(), weight };
}

void stop_walk_timer(struct walk_timer timer)
{
	const u32 taken = min_t(u32, local_clock() - timer.start, LONGEST_WALK_NS);

	local64_add(taken * timer.weight, this_cpu_ptr(&counters.walk_ns));
}

/* Of a deeper stack the outermost frames are kept, since they show where it ends. */
void trace_stack_end(enum stack_end end, const struct perf_callchain_entry *entry,
		     unsigned int first)
{
	const unsigned int count = min_t(unsigned int, entry->nr - first, MAX_TRACED_FRAMES);

	trace_user_stack(end, &entry->ip[entry->nr - count], count);
}
