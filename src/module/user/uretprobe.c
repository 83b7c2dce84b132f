// SPDX-License-Identifier: GPL-2.0-only
/* uretprobe: gives back the return addresses that pending uretprobes have replaced. */
#include <callchain_fix/user_walk.h>

void uretprobe_begin(struct user_walk *walk)
{
	const struct uprobe_state *uprobes = &walk->uprobes;

	if (uprobes->instances && !uprobes->trampoline)
		fixup_gave_up(walk->tally, FIXUP_URETPROBE);
	return_slots_open(&walk->returns, uprobes->instances, uprobes->depth, walk->frame.ip);
}

bool uretprobe_recover(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	unsigned long caller;

	if (!frame->ip || frame->ip != walk->uprobes.trampoline)
		return true;

	/* Newer kernels would pair a trampoline that is left in the chain with the wrong caller. */
	caller = return_slots_find(&walk->returns, frame->sp - walk->word_size);
	if (!caller || caller == frame->ip) {
		fixup_gave_up(walk->tally, FIXUP_URETPROBE);
		return false;
	}
	frame->ip = caller;
	fixup_repaired(walk->tally, FIXUP_URETPROBE);
	return true;
}
