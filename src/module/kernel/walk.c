// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of a kernel stack. Where no fixup acts, it gives exactly what the kernel gives.
 * It takes at most MAX_SKIPPED steps to reach the sampled frame, then one for each stored frame.
 */
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/symbols.h>

#define MAX_SKIPPED 128

#define KERNEL_FIXUPS (BIT(FIXUP_KERNEL_IP) | BIT(FIXUP_DUPLICATE_TOP) | BIT(FIXUP_JIT_FRAMES))

/* Whether the kernel stores the ip of incomplete registers, before it unwinds. */
static bool stock_stores_ip __ro_after_init;

/* Backports went both ways and no header tells, so ask with an address that is on no stack. */
void __init kernel_walk_init(void)
{
	u64 buffer[2] = {};
	struct perf_callchain_entry_ctx chain = { .entry = (void *)buffer, .max_stack = 1 };
	const unsigned long marker = (unsigned long)&stock_stores_ip;
	struct pt_regs regs = {};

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

static bool step(struct kernel_walk *walk)
{
	enum step result = jit_frames_step(walk);

	if (result == STEP_NOT_MINE)
		return unwinder_step(&walk->unwinder);
	return result == STEP_TAKEN;
}

/*
 * Incomplete registers cannot be unwound from, so climb from here past the place that they mark.
 * Stores the sampled address, and returns whether the walk stands on a frame that follows it.
 */
static bool start_at_mark(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
			  struct pt_regs *regs)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	unsigned long ip = instruction_pointer(regs);
	bool more = unwinder_start_here(&walk->unwinder), passed = false, on_sampled_frame;
	int skipped = 0;

	while (more && !unwinder_is_beyond(&walk->unwinder, regs)) {
		/* An fprobe's own frame is passed here. An equal address after it is recursion. */
		passed = frame->ip == ip && frame->sp == kernel_stack_pointer(regs);
		more = skipped++ < MAX_SKIPPED && step(walk);
	}
	on_sampled_frame = more && !passed && frame->ip == ip;

	if (stock_stores_ip || (!on_sampled_frame && kernel_ip_adds(walk, ip)))
		perf_callchain_store(chain, ip);
	if (stock_stores_ip && on_sampled_frame && duplicate_top_drops(walk))
		return step(walk);
	return more;
}

static bool start_at_trap(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
			  struct pt_regs *regs)
{
	unwinder_start_at(&walk->unwinder, regs);
	return !perf_callchain_store(chain, instruction_pointer(regs)) && step(walk);
}

bool kernel_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs, struct tally *tally)
{
	struct kernel_walk walk;
	bool more;

	/* PEBS and IBS can pass registers that are all zero. */
	if (!(tally->active & KERNEL_FIXUPS) || !instruction_pointer(regs))
		return false;

	walk.tally = tally;
	more = regs_are_complete(regs) ? start_at_trap(&walk, chain, regs) :
					 start_at_mark(&walk, chain, regs);
	for (; more; more = step(&walk)) {
		unsigned long ip = walk.unwinder.frame.ip;

		if (!is_known_text(ip) && !jit_frames_vouches(&walk))
			break;
		if (perf_callchain_store(chain, ip))
			break;
	}
	return true;
}
