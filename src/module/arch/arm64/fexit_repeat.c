// SPDX-License-Identifier: GPL-2.0-only
/*
 * fexit_repeat: a function under fexit calls its BPF trampoline, which calls the rest of it. So its
 * own stacks hold the trampoline, and then the function a second time.
 */
#include <arch/evidence.h>
#include <callchain_fix/symbols.h>

/* Functions that tail-call each other leave their trampolines in a row. */
#define MAX_TRAMPOLINES_IN_A_ROW 16

static bool skip_trampoline(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller;

	if (frame->interrupted || !bpf_trampoline_at(frame->ip) || !follows_traced_call(frame->ip))
		return false;

	caller = walk->unwinder;
	if (!unwinder_step(&caller) || !follows_hook_call(caller.frame.ip) ||
	    !unwinder_step(&caller) || !kretprobe_recover(walk, &caller)) {
		fixup_gave_up(walk->tally, FIXUP_FEXIT_REPEAT);
		return false;
	}
	walk->unwinder = caller;
	fixup_repaired(walk->tally, FIXUP_FEXIT_REPEAT);
	return true;
}

void fexit_repeat_settle(struct kernel_walk *walk)
{
	int i = 0;

	while (fixup_on(walk->tally, FIXUP_FEXIT_REPEAT) && i++ < MAX_TRAMPOLINES_IN_A_ROW &&
	       skip_trampoline(walk))
		;
}
