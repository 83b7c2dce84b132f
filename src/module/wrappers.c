// SPDX-License-Identifier: GPL-2.0-only
/*
 * What runs in place of the kernel's functions. Everything from here down runs in any context,
 * NMI included: it takes no lock, allocates nothing, and never sleeps, faults or prints.
 */
#include <callchain_fix/hooks.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

DEFINE_PER_CPU(struct counters, counters);

/* Disabled preemption is also the RCU read section for the kernel's lookups. */
static struct tally begin_walk(void)
{
	preempt_disable_notrace();
	return (struct tally){ .active = READ_ONCE(active_fixups) };
}

static void end_walk(const struct tally *tally)
{
	int id;

	for_each_set_bit(id, &tally->repaired, FIXUP_COUNT)
		this_cpu_inc(counters.repaired[id]);
	for_each_set_bit(id, &tally->gave_up, FIXUP_COUNT)
		this_cpu_inc(counters.gave_up[id]);
	preempt_enable_notrace();
}

/* With no fixup active, the symbols of a walk may be missing. A KVM guest gets no chain. */
static bool may_walk(const struct tally *tally, struct pt_regs *regs)
{
	unsigned long mode;

	if (!tally->active)
		return false;
	mode = static_call(call_guest_flags)(regs) & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
}

#ifdef CALLCHAIN_PARAMETERS
struct perf_callchain_entry *wrap_get_callchain(CALLCHAIN_PARAMETERS)
{
	this_cpu_inc(counters.stacks);
	return static_call(stock_get_callchain) CALLCHAIN_ARGUMENTS;
}
#endif

void wrap_callchain_kernel(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	struct tally tally = begin_walk();

	if (!may_walk(&tally, regs) || !kernel_walk(chain, regs, &tally))
		static_call(stock_callchain_kernel)(chain, regs);
	end_walk(&tally);
}

void wrap_callchain_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	struct tally tally = begin_walk();

	if (!may_walk(&tally, regs) || !user_walk(chain, regs, &tally))
		static_call(stock_callchain_user)(chain, regs);
	end_walk(&tally);
}
