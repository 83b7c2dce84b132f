// SPDX-License-Identifier: GPL-2.0-only
/* How a kernel walk starts on x86, in at most MAX_SKIPPED steps, and which frames it stores. */
#include <arch/evidence.h>
#include <arch/machine.h>

#define MAX_SKIPPED 128

/* Whether the kernel stores the ip of incomplete registers, before it unwinds. */
static bool stock_stores_ip __ro_after_init;

/* Backports went both ways and no header tells, so ask with an address that is on no stack. */
void __init kernel_walk_init(void)
{
	u64 buffer[2] = {};
	struct perf_callchain_entry_ctx chain = { .entry = (void *)buffer, .max_stack = 1 };
	const unsigned long marker = (unsigned long)&stock_stores_ip;
	struct pt_regs regs = {};

	fast_unwind_init();
	if (!symbol_addresses[SYMBOL_CALLCHAIN_KERNEL])
		return;
	perf_fetch_caller_regs(&regs);
	instruction_pointer_set(&regs, marker);

	rcu_read_lock();
	preempt_disable();
	static_call(stock_callchain_kernel)(&chain, &regs);
	preempt_enable();
	rcu_read_unlock();
	stock_stores_ip = buffer[1] == marker;
}

/* Incomplete registers cannot be unwound from, so unwind from here to the frame they name. */
static bool skip_tracer_frames(struct kernel_walk *walk, struct pt_regs *regs, bool *passed)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	bool more = unwinder_start_here(&walk->unwinder);
	int skipped = 0;

	while (more && !unwinder_is_beyond(&walk->unwinder, regs)) {
		/* An fprobe's own frame is passed here. An equal address after it is recursion. */
		*passed = frame->ip == instruction_pointer(regs) &&
			  frame->sp == kernel_stack_pointer(regs);
		more = skipped++ < MAX_SKIPPED && kernel_walk_step(walk);
	}
	return more;
}

/* Stores the sampled address, and returns whether the walk stands on a frame that follows it. */
static bool start_below_tracer(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
			  struct pt_regs *regs)
{
	unsigned long ip = instruction_pointer(regs);
	bool passed = false;
	bool more = fast_unwind_skips_tracer(walk, regs) || skip_tracer_frames(walk, regs, &passed);
	bool on_sampled_frame = more && !passed && walk->unwinder.frame.ip == ip;

	if (stock_stores_ip || (!on_sampled_frame && kernel_ip_adds(walk, ip)))
		perf_callchain_store(chain, ip);
	if (stock_stores_ip && on_sampled_frame && duplicate_top_drops(walk))
		return kernel_walk_step(walk);
	return more;
}

static bool start_at_trap(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
			  struct pt_regs *regs)
{
	unwinder_start_at(&walk->unwinder, regs);
	return pass_return_hook(walk) &&
	       !perf_callchain_store(chain, walk->unwinder.frame.ip) && kernel_walk_step(walk);
}

bool kernel_walk_start(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
		       struct pt_regs *regs)
{
	return regs_are_complete(regs) ? start_at_trap(walk, chain, regs) :
					 start_below_tracer(walk, chain, regs);
}

/* Only with frame pointers does the frame before matter, if that is a BPF trampoline. */
static bool needs_no_fixup(const struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;

	return fixup_on(walk->context, FIXUP_FAST_UNWIND) && !frame->interrupted &&
	       (IS_ENABLED(CONFIG_UNWINDER_ORC) || !in_module_space(walk->previous_ip)) &&
	       is_plain_text(frame->ip);
}

bool kernel_walk_store(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	unsigned long ip = walk->unwinder.frame.ip;

	if (needs_no_fixup(walk))
		return unwinder_store_plain(&walk->unwinder, chain, &walk->previous_ip) &&
		       kernel_walk_settle(walk);
	return (is_known_text(ip) || probe_frames_knows(walk) || jit_frames_knows(walk)) &&
	       !perf_callchain_store(chain, ip) && kernel_walk_step(walk);
}
