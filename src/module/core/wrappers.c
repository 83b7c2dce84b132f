// SPDX-License-Identifier: GPL-2.0-only
/*
 * What runs in place of the kernel's functions. Everything from here down runs in any context,
 * NMI included: it waits for no lock, allocates nothing, and never sleeps or prints.
 */
#include <linux/moduleparam.h>

#include <arch/machine.h>
#include <callchain_fix/accounting.h>
#include <callchain_fix/compare.h>
#include <callchain_fix/self_test.h>
#include <callchain_fix/sysfs.h>
#include <callchain_fix/workspace.h>

static DEFINE_PER_CPU(unsigned int, running_walks);

static bool dry_run __read_mostly;
module_param(dry_run, bool, 0644);
MODULE_PARM_DESC(dry_run, "Give the kernel's stacks, and only count the repairs (default: off)");

/* Disabled preemption is also the RCU read section for the kernel's lookups. */
static __always_inline struct walk_context begin_walk(enum allowance_id allowance)
{
	struct workspace *workspace;
	unsigned int outer;

	preempt_disable_notrace();
	outer = this_cpu_inc_return(running_walks) - 1;
	barrier();
	if (outer >= NESTED_WALKS)
		return (struct walk_context){};
	workspace = this_cpu_read(workspaces);
	return (struct walk_context){
		.active = READ_ONCE(active_fixups),
		.mode = READ_ONCE(dry_run) ? MODE_DRY_RUN : MODE_REPAIR,
		.spending = { .free = FREE_WORK(allowance), .allowance = allowance },
		.scan = &workspace[outer].scan,
		.user = &workspace[outer].user,
	};
}

static __always_inline void end_walk(const struct walk_context *context)
{
	unsigned long mask;

	for (mask = context->repaired; mask; mask &= mask - 1)
		this_cpu_inc(counters.repaired[__ffs(mask)]);
	for (mask = context->gave_up; mask; mask &= mask - 1)
		this_cpu_inc(counters.gave_up[__ffs(mask)]);
	if (context->spending.decision == DENIED)
		this_cpu_inc(counters.limited);
	else if (context->spending.decision == GRANTED)
		allowance_pay(&context->spending);

	barrier();
	/* Whatever interrupts this leaves the count as it found it. */
	__this_cpu_dec(running_walks);
	preempt_enable_notrace();
}

#ifdef CALLCHAIN_PARAMETERS
static noinline struct perf_callchain_entry *get_syscall_callchain(CALLCHAIN_PARAMETERS)
{
	struct walk_context context = begin_walk(KERNEL_ALLOWANCE);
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

/* Returns whether the chain differs from the kernel's. */
static __always_inline bool wrap_walk(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
				      struct pt_regs *regs)
{
	struct walk_context context =
		begin_walk(hook == HOOK_KERNEL_WALK ? KERNEL_ALLOWANCE : USER_ALLOWANCE);
	const struct walk_timer timer = time_some_walks();
	const unsigned int first = chain->entry->nr;
	bool counts_end = hook == HOOK_USER_WALK;

	if (in_self_test() && !chain->max_stack) {
		self_test_walk(hook, regs, &context);
		counts_end = false;
	} else if (!context.active || in_guest(regs)) {
		stock_walk(hook, chain, regs);
	} else if (context.mode == MODE_DRY_RUN) {
		count_comparison(compare_walks(hook, chain, regs, &context));
		counts_end = false;
	} else if (!own_walk(hook, chain, regs, &context)) {
		stock_walk(hook, chain, regs);
	}
	if (unlikely(timer.weight))
		stop_walk_timer(timer);
	end_walk(&context);
	/* Only now, so that the allowance pays for no tracer. dry_run's frames do not last. */
	if (counts_end)
		count_stack_end(context.end, chain->entry, first);
	return context.repaired && context.mode == MODE_REPAIR;
}

void wrap_callchain_kernel(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	wrap_walk(HOOK_KERNEL_WALK, chain, regs);
}

void wrap_callchain_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
	const bool repaired = wrap_walk(HOOK_USER_WALK, chain, regs);

	if (HAS_LINK_REGISTER)
		leaf_caller_note(chain->entry, repaired);
}

void wrap_get_regs_user(REGS_USER_PARAMETERS)
{
	struct walk_context context = begin_walk(USER_ALLOWANCE);

	if (in_self_test())
		self_test_fired(HOOK_USER_REGS);
	static_call(stock_get_regs_user) REGS_USER_ARGUMENTS;
	if (IS_ENABLED(CONFIG_X86_64))
		user_regs_complete(sampled->regs, regs, &context);
	end_walk(&context);
}

unsigned int wrap_save_user_stack(unsigned long *store, unsigned int size)
{
	struct walk_context context = begin_walk(USER_ALLOWANCE);
	unsigned int stored = 0;

	if (in_self_test())
		self_test_fired(HOOK_SAVE_USER_STACK);
	else
		stored = userstacktrace_save(store, size, &context);
	end_walk(&context);
	return stored ?: static_call(stock_save_user_stack)(store, size);
}

/* If its request fails, perf takes the user stack at once, through perf_callchain_user(). */
int wrap_defer_stack(struct unwind_work *work, u64 *cookie)
{
	struct walk_context context = begin_walk(USER_ALLOWANCE);

	if (in_self_test())
		self_test_fired(HOOK_DEFER_STACK);
	else if (fixup_on(&context, FIXUP_DEFERRED_USER) &&
		 context.active & fixups_of(HOOK_USER_WALK))
		fixup_repaired(&context, FIXUP_DEFERRED_USER);
	end_walk(&context);

	if (!in_self_test() && (!context.repaired || context.mode != MODE_REPAIR))
		return static_call(stock_defer_stack)(work, cookie);
	*cookie = 0;
	return -EINVAL;
}

#ifdef CONFIG_X86
unsigned long wrap_copy_from_user(void *to, const void __user *from, unsigned long size)
{
	unsigned long left = static_call(stock_copy_from_user)(to, from, size);

	if (in_self_test())
		self_test_fired(HOOK_COPY_FROM_USER);
	if (IS_ENABLED(CONFIG_UPROBES) && left < size && has_hit_uprobe()) {
		struct walk_context context = begin_walk(USER_ALLOWANCE);

		stack_dump_repair(to, (unsigned long)from, size - left, &context);
		end_walk(&context);
	}
	return left;
}
#else
int wrap_output_forward(struct perf_output_handle *handle, struct perf_sample_data *data,
			struct perf_event *event, unsigned int size)
{
	if (in_self_test())
		self_test_fired(HOOK_OUTPUT_FORWARD);
	leaf_caller_keep_single(data, &event->attr);
	return static_call(stock_output_forward)(handle, data, event, size);
}

int wrap_output_backward(struct perf_output_handle *handle, struct perf_sample_data *data,
			 struct perf_event *event, unsigned int size)
{
	if (in_self_test())
		self_test_fired(HOOK_OUTPUT_BACKWARD);
	leaf_caller_keep_single(data, &event->attr);
	return static_call(stock_output_backward)(handle, data, event, size);
}
#endif
