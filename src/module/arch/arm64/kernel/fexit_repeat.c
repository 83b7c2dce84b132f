// SPDX-License-Identifier: GPL-2.0-only
/*
 * fexit_repeat: a function under fexit calls its BPF trampoline, which calls the rest of it. So its
 * own stacks hold the trampoline, and then the function a second time.
 */
#include <arch/evidence.h>
#include <callchain_fix/fexit_repeat.h>
#include <callchain_fix/symbols.h>

static bool skip_trampoline(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller;

	if (frame->interrupted || !bpf_trampoline_at(frame->ip) || !follows_traced_call(frame->ip))
		return false;

	caller = walk->unwinder;
	return skip_to_caller(walk, &caller, unwinder_step(&caller) &&
			      follows_hook_call(caller.frame.ip) && unwinder_step(&caller));
}

void fexit_repeat_settle(struct kernel_walk *walk)
{
	int i = 0;

	while (fixup_on(walk->context, FIXUP_FEXIT_REPEAT) && i++ < MAX_TRAMPOLINES_IN_A_ROW &&
	       skip_trampoline(walk))
		;
}
