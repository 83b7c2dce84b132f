// SPDX-License-Identifier: GPL-2.0-only
/* uretprobe: gives back the return addresses that pending uretprobes have replaced. */
#include <callchain_fix/machine.h>
#include <callchain_fix/user_walk.h>

void uretprobe_begin(struct user_walk *walk)
{
	const struct uprobe_state *uprobes = &walk->uprobes;

	if (uprobes->instances && !uprobes->trampoline && fixup_on(walk->context, FIXUP_URETPROBE))
		fixup_gave_up(walk->context, FIXUP_URETPROBE);
	return_slots_open(&walk->returns, uprobes->instances, uprobes->depth, walk->frame.ip);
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
	struct user_frame *frame = &walk->frame;
	unsigned long caller;

	if (!frame->ip || frame->ip != walk->uprobes.trampoline ||
	    !fixup_on(walk->context, FIXUP_URETPROBE))
		return true;

	/* Newer kernels would pair a trampoline that is left in the chain with the wrong caller. */
	caller = pending_return(&walk->returns, frame->sp - walk->word_size, frame->fp);
	if (!caller || caller == frame->ip) {
		fixup_gave_up(walk->context, FIXUP_URETPROBE);
		return false;
	}
	frame->ip = caller;
	frame->interrupted = false;
	fixup_repaired(walk->context, FIXUP_URETPROBE);
	return true;
}
