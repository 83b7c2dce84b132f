// SPDX-License-Identifier: GPL-2.0-only
/*
 * What runs in place of the kernel's functions. Everything from here down runs in any context,
 * NMI included: it takes no lock, allocates nothing, and never sleeps, faults or prints.
 */
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include <callchain_fix/compare.h>
#include <callchain_fix/frameless.h>
#include <callchain_fix/machine.h>
#include <callchain_fix/scan_cache.h>
#include <callchain_fix/self_test.h>
#include <callchain_fix/user_regs.h>

#define CACHE_WORDS (SZ_64K / sizeof(long))
#define CACHE_SIZE (sizeof(struct scan_cache) + CACHE_WORDS * sizeof(long))

struct workspace {
	unsigned int walks;
	struct scan_cache *cache;
	struct scan scans[NESTED_WALKS];
};

static_assert(sizeof(struct workspace) <= PCPU_MIN_UNIT_SIZE);

DEFINE_PER_CPU(struct counters, counters);
static struct workspace __percpu *workspaces __ro_after_init;

static bool dry_run __read_mostly;
module_param(dry_run, bool, 0644);
MODULE_PARM_DESC(dry_run, "Give the kernel's stacks, and only count the repairs (default: off)");

int __init wrappers_init(void)
{
	int cpu;

	workspaces = alloc_percpu(struct workspace);
	if (!workspaces)
		goto no_memory;
	if (!arch_has(FIXUP_FAST_UNWIND))
		return 0;
	for_each_possible_cpu(cpu) {
		struct workspace *workspace = per_cpu_ptr(workspaces, cpu);

		/* Too large for the per-CPU allocator. */
		workspace->cache = vzalloc_node(CACHE_SIZE, cpu_to_node(cpu));
		if (!workspace->cache)
			goto free_workspaces;
		workspace->cache->size = CACHE_WORDS;
	}
	return 0;

free_workspaces:
	wrappers_exit();
no_memory:
	pr_err("cannot allocate %zu bytes for each CPU\n", sizeof(struct workspace) + CACHE_SIZE);
	return -ENOMEM;
}

void wrappers_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		vfree(per_cpu_ptr(workspaces, cpu)->cache);
	free_percpu(workspaces);
	if (arch_has(FIXUP_FRAMELESS))
		frameless_exit();
}

/* Disabled preemption is also the RCU read section for the kernel's lookups. */
static __always_inline unsigned int enter_workspace(void)
{
	unsigned int outer;

	preempt_disable_notrace();
	outer = this_cpu_inc_return(workspaces->walks) - 1;
	barrier();
	return outer;
}

static __always_inline void leave_workspace(void)
{
	barrier();
	/* Whatever interrupts this leaves the count as it found it. */
	__this_cpu_dec(workspaces->walks);
	preempt_enable_notrace();
}

static __always_inline struct walk_context begin_walk(void)
{
	unsigned int outer = enter_workspace();

	if (outer >= NESTED_WALKS)
		return (struct walk_context){};
	return (struct walk_context){
		.active = READ_ONCE(active_fixups),
		.mode = READ_ONCE(dry_run) ? MODE_DRY_RUN : MODE_REPAIR,
		.nesting = outer,
		.scan = &this_cpu_ptr(workspaces)->scans[outer],
		.cache = outer ? NULL : this_cpu_read(workspaces->cache),
	};
}

static __always_inline void end_walk(const struct walk_context *context)
{
	unsigned long mask;

	for (mask = context->repaired; mask; mask &= mask - 1)
		this_cpu_inc(counters.repaired[__ffs(mask)]);
	for (mask = context->gave_up; mask; mask &= mask - 1)
		this_cpu_inc(counters.gave_up[__ffs(mask)]);
	leave_workspace();
}

#ifdef CALLCHAIN_PARAMETERS
static noinline struct perf_callchain_entry *get_syscall_callchain(CALLCHAIN_PARAMETERS)
{
	struct walk_context context = begin_walk();
	struct pt_regs start;

	if (syscall_stack_find(&start, &context) && context.mode == MODE_REPAIR)
		regs = &start;
	end_walk(&context);
	return static_call(stock_get_callchain) CALLCHAIN_ARGUMENTS;
}

/* Apart, so that the usual path needs no frame. */
static noinline struct perf_callchain_entry *get_unusual_callchain(CALLCHAIN_PARAMETERS)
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

struct perf_callchain_entry *wrap_get_callchain(CALLCHAIN_PARAMETERS)
{
	if (unlikely(!max_stack || (!user && user_mode(regs))))
		return get_unusual_callchain CALLCHAIN_ARGUMENTS;
	this_cpu_inc(counters.stacks);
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
	struct walk_context context = begin_walk();

	if (in_self_test() && !chain->max_stack)
		self_test_walk(hook, regs, context.scan);
	else if (!context.active || in_guest(regs))
		stock_walk(hook, chain, regs);
	else if (context.mode == MODE_DRY_RUN)
		count_comparison(compare_walks(hook, chain, regs, &context));
	else if (!own_walk(hook, chain, regs, &context))
		stock_walk(hook, chain, regs);
	end_walk(&context);
}

void wrap_callchain_kernel(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	wrap_walk(HOOK_KERNEL_WALK, chain, regs);
}

static noinline void wrap_unusual_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	wrap_walk(HOOK_USER_WALK, chain, regs);
}

/* A short stack costs the kernel so little that this path cannot afford a context. */
void wrap_callchain_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	unsigned int outcome = 0;

	if (!arch_has(FIXUP_FAST_UNWIND))
		return wrap_unusual_user(chain, regs);
	if (likely(!enter_workspace() && allows_fast_user(READ_ONCE(active_fixups)) &&
		   !READ_ONCE(dry_run) && !in_guest(regs)))
		outcome = fast_unwind_user(chain, regs, this_cpu_read(workspaces->cache));
	if (outcome & FAST_REPAIRED)
		this_cpu_inc(counters.repaired[FIXUP_USER_CALLER]);
	if (outcome & FAST_GAVE_UP)
		this_cpu_inc(counters.gave_up[FIXUP_USER_CALLER]);
	leave_workspace();
	if (unlikely(!outcome))
		wrap_unusual_user(chain, regs);
}

void wrap_get_regs_user(struct perf_regs *sampled, struct pt_regs *regs)
{
	struct walk_context context = begin_walk();

	if (in_self_test())
		self_test_fired(HOOK_USER_REGS);
	static_call(stock_get_regs_user)(sampled, regs);
	user_regs_complete(sampled->regs, regs, &context);
	end_walk(&context);
}

#ifdef CONFIG_X86
unsigned long wrap_copy_from_user(void *to, const void __user *from, unsigned long size)
{
	unsigned long left = static_call(stock_copy_from_user)(to, from, size);

	if (in_self_test())
		self_test_fired(HOOK_COPY_FROM_USER);
	if (IS_ENABLED(CONFIG_UPROBES) && left < size && has_hit_uprobe()) {
		struct walk_context context = begin_walk();

		stack_dump_repair(to, (unsigned long)from, size - left, &context);
		end_walk(&context);
	}
	return left;
}
#endif
