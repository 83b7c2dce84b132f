// SPDX-License-Identifier: GPL-2.0-only
/*
 * What runs in place of the kernel's functions. Everything from here down runs in any context,
 * NMI included: it takes no lock, allocates nothing, and never sleeps, faults or prints.
 */
#include <linux/moduleparam.h>

#include <callchain_fix/compare.h>
#include <callchain_fix/self_test.h>
#include <callchain_fix/user_regs.h>

/* Task, softirq, interrupt and NMI. */
#define NESTED_WALKS 4

struct workspace {
	unsigned int walks;
	struct scan scans[NESTED_WALKS];
};

DEFINE_PER_CPU(struct counters, counters);
static struct workspace __percpu *workspaces __ro_after_init;

static bool dry_run __read_mostly;
module_param(dry_run, bool, 0644);
MODULE_PARM_DESC(dry_run, "Give the kernel's stacks, and only count the repairs (default: off)");

int __init wrappers_init(void)
{
	workspaces = alloc_percpu(struct workspace);
	if (workspaces)
		return 0;
	pr_err("cannot allocate %zu bytes for each CPU\n", sizeof(struct workspace));
	return -ENOMEM;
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
		.mode = READ_ONCE(dry_run) ? MODE_DRY_RUN : MODE_REPAIR,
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

	if (syscall_stack_find(&start, &tally) && tally.mode == MODE_REPAIR)
		regs = &start;
	end_walk(&tally);
	return static_call(stock_get_callchain) CALLCHAIN_ARGUMENTS;
}

struct perf_callchain_entry *wrap_get_callchain(CALLCHAIN_PARAMETERS)
{
	if (in_self_test() && !max_stack)
		self_test_fired(HOOK_GET_CALLCHAIN);
	else
		this_cpu_inc(counters.stacks);
	/* Only perf adds marks, and its user registers are all that hides the kernel's frames. */
	if (!add_mark && kernel && !user && !crosstask && syscall_stack_may_act(regs))
		return get_syscall_callchain CALLCHAIN_ARGUMENTS;
	return static_call(stock_get_callchain) CALLCHAIN_ARGUMENTS;
}
#endif

static void count_comparison(enum comparison result)
{
	if (result != WALKS_NOT_COMPARED)
		this_cpu_inc(counters.compared);
	if (result == WALKS_DIFFER)
		this_cpu_inc(counters.mismatched);
}

static __always_inline void wrap_walk(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
				      struct pt_regs *regs)
{
	struct tally tally = begin_walk();

	if (in_self_test() && !chain->max_stack)
		self_test_walk(hook, regs, tally.scan);
	else if (!may_walk(&tally, regs))
		stock_walk(hook, chain, regs);
	else if (tally.mode == MODE_DRY_RUN)
		count_comparison(compare_walks(hook, chain, regs, &tally));
	else if (!own_walk(hook, chain, regs, &tally))
		stock_walk(hook, chain, regs);
	end_walk(&tally);
}

void wrap_callchain_kernel(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	wrap_walk(HOOK_KERNEL_WALK, chain, regs);
}

void wrap_callchain_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	wrap_walk(HOOK_USER_WALK, chain, regs);
}

void wrap_get_regs_user(struct perf_regs *sampled, struct pt_regs *regs)
{
	struct tally tally = begin_walk();

	if (in_self_test())
		self_test_fired(HOOK_USER_REGS);
	static_call(stock_get_regs_user)(sampled, regs);
	user_regs_complete(sampled->regs, regs, &tally);
	end_walk(&tally);
}

unsigned long wrap_copy_from_user(void *to, const void __user *from, unsigned long size)
{
	unsigned long left = static_call(stock_copy_from_user)(to, from, size);

	if (in_self_test())
		self_test_fired(HOOK_COPY_FROM_USER);
	if (IS_ENABLED(CONFIG_UPROBES) && left < size && has_hit_uprobe()) {
		struct tally tally = begin_walk();

		stack_dump_repair(to, (unsigned long)from, size - left, &tally);
		end_walk(&tally);
	}
	return left;
}
