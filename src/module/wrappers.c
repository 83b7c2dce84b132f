// SPDX-License-Identifier: GPL-2.0-only
/*
 * What runs in place of the kernel's functions. Everything from here down runs in any context,
 * NMI included: it takes no lock, allocates nothing, and never sleeps, faults or prints.
 */
#include <callchain_fix/hooks.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_regs.h>
#include <callchain_fix/user_walk.h>

/* Task, softirq, interrupt and NMI. */
#define NESTED_WALKS 4

struct workspace {
	unsigned int walks;
	struct scan scans[NESTED_WALKS];
};

DEFINE_PER_CPU(struct counters, counters);
static struct workspace __percpu *workspaces __ro_after_init;

int __init wrappers_init(void)
{
	workspaces = alloc_percpu(struct workspace);
	return workspaces ? 0 : -ENOMEM;
}

void wrappers_exit(void)
{
	free_percpu(workspaces);
}

/* Disabled preemption is also the RCU read section for the kernel's lookups. */
static struct tally begin_walk(void)
{
	unsigned int outer;

	preempt_disable_notrace();
	outer = this_cpu_inc_return(workspaces->walks) - 1;
	barrier();
	if (outer >= NESTED_WALKS)
		return (struct tally){};
	return (struct tally){
		.active = READ_ONCE(active_fixups),
		.scan = &this_cpu_ptr(workspaces)->scans[outer],
	};
}

static void end_walk(const struct tally *tally)
{
	int id;

	for_each_set_bit(id, &tally->repaired, FIXUP_COUNT)
		this_cpu_inc(counters.repaired[id]);
	for_each_set_bit(id, &tally->gave_up, FIXUP_COUNT)
		this_cpu_inc(counters.gave_up[id]);
	barrier();
	this_cpu_dec(workspaces->walks);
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
static noinline struct perf_callchain_entry *get_syscall_callchain(CALLCHAIN_PARAMETERS)
{
	struct tally tally = begin_walk();
	struct pt_regs start;

	if (syscall_stack_find(&start, &tally))
		regs = &start;
	end_walk(&tally);
	return static_call(stock_get_callchain) CALLCHAIN_ARGUMENTS;
}

struct perf_callchain_entry *wrap_get_callchain(CALLCHAIN_PARAMETERS)
{
	this_cpu_inc(counters.stacks);
	/* Only perf adds marks, and its user registers are all that hides the kernel's frames. */
	if (!add_mark && kernel && !user && !crosstask && syscall_stack_may_act(regs))
		return get_syscall_callchain CALLCHAIN_ARGUMENTS;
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

void wrap_get_regs_user(struct perf_regs *sampled, struct pt_regs *regs)
{
	struct tally tally = begin_walk();

	static_call(stock_get_regs_user)(sampled, regs);
	user_regs_complete(sampled->regs, regs, &tally);
	end_walk(&tally);
}

unsigned long wrap_copy_from_user(void *to, const void __user *from, unsigned long size)
{
	unsigned long left = static_call(stock_copy_from_user)(to, from, size);

	if (IS_ENABLED(CONFIG_UPROBES) && left < size && has_hit_uprobe()) {
		struct tally tally = begin_walk();

		stack_dump_repair(to, (unsigned long)from, size - left, &tally);
		end_walk(&tally);
	}
	return left;
}
