// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of a kernel stack. Where no fixup acts, it gives exactly what the kernel gives. Past
 * the sampled frame, it takes one step for each stored frame.
 */
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/return_hooks.h>

void kernel_walk_begin(struct kernel_walk *walk, struct walk_context *context)
{
	walk->context = context;
	walk->previous_ip = 0;
	walk->last_trap.regs = NULL;
}

static noinline bool kernel_goes_on(const struct kernel_walk *walk)
{
	struct unwinder next = walk->unwinder;

	return is_return_hook(next.frame.ip) && !unwinder_is_lost(&next) && unwinder_step(&next) &&
	       is_known_text(next.frame.ip);
}

/* A trampoline whose caller is not known stays, where the kernel finds more frames behind it. */
bool pass_return_hook(struct kernel_walk *walk)
{
	return kretprobe_recover(walk, &walk->unwinder) || kernel_goes_on(walk);
}

bool kernel_walk_settle(struct kernel_walk *walk)
{
	if (!pass_return_hook(walk))
		return false;
	fexit_repeat_settle(walk);
	return true;
}

bool kernel_walk_step(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	unsigned long ip = frame->ip;
	bool stepped;

	if (frame->interrupted)
		walk->last_trap = *frame;
	stepped = kretprobe_step(walk) || probe_frames_step(walk) || jit_frames_step(walk) ||
		  kernel_caller_step(walk);
	walk->previous_ip = ip;

	if (!stepped && !unwinder_step(&walk->unwinder))
		return false;
	return kernel_walk_settle(walk);
}

bool kernel_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
		 struct walk_context *context)
{
	const unsigned int first = chain->entry->nr;
	struct kernel_walk walk;
	bool more;

	if (!walk_is_wanted(context, fixups_of(HOOK_KERNEL_WALK)) || regs_are_empty(regs))
		return false;

	kernel_walk_begin(&walk, context);
	for (more = kernel_walk_start(&walk, chain, regs); more;)
		more = kernel_walk_store(&walk, chain);
	if (!unwinder_is_lost(&walk.unwinder))
		return true;

	drop_frames(chain, first);
	context->gave_up |= context->repaired;
	context->repaired = 0;
	return false;
}
