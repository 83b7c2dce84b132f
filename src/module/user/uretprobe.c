// SPDX-License-Identifier: GPL-2.0-only
/* uretprobe: gives back the return addresses that pending uretprobes have replaced. */
#include <arch/machine.h>
#include <callchain_fix/user_walk.h>

bool uretprobe_begin(struct user_walk *walk)
{
	const struct uprobe_state *uprobes = &walk->uprobes;

	if (!spend(&walk->context->spending, PENDING_RETURN_WORK * uprobes->depth))
		return false;
	if (uprobes->instances && !uprobes->trampoline && fixup_on(walk->context, FIXUP_URETPROBE))
		fixup_gave_up(walk->context, FIXUP_URETPROBE);
	return_slots_open(&walk->returns, uprobes->instances, uprobes->depth, walk->frame.ip);
	return true;
}

unsigned long unprobed_return(struct user_walk *walk, unsigned long slot, unsigned long address)
{
	const struct uprobe_state *uprobes = &walk->uprobes;

	if (uprobes->step_slot && address - uprobes->step_slot <= LONGEST_INSTRUCTION)
		return address - uprobes->step_slot + uprobes->stepped;
	if (!address || address != uprobes->trampoline)
		return address;
	/* Left in the chain, one more trampoline would shift the kernel's own pairing. */
	return fixup_on(walk->context, FIXUP_URETPROBE) ? pending_return(&walk->returns, slot, 0) :
	       0;
}

bool uretprobe_recover(struct user_walk *walk)
{
	struct unwind_frame *frame = &walk->frame;
	unsigned long caller;

	if (!frame->ip || frame->ip != walk->uprobes.trampoline)
		return true;
	if (!fixup_on(walk->context, FIXUP_URETPROBE)) {
		/* The trampoline's code tells nothing of the function that it hides. */
		if (!frame->interrupted)
			walk->finder.frames_to_scan = 0;
		return true;
	}

	caller = pending_return(&walk->returns, frame_sp(frame) - walk->finder.word_size,
				frame_fp(frame));
	frame->interrupted = false;
	if (caller && caller != frame->ip) {
		frame->ip = caller;
		fixup_repaired(walk->context, FIXUP_URETPROBE);
		return true;
	}

	/*
	 * 6.12 and later would pair a trampoline that is left in the chain with the wrong caller.
	 * The list does not fit this stack, so it names no further one either.
	 */
	walk->returns.end = walk->returns.first;
	walk->finder.frames_to_scan = 0;
	fixup_gave_up(walk->context, FIXUP_URETPROBE);
	return false;
}
