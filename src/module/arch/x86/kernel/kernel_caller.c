// SPDX-License-Identifier: GPL-2.0-only
/*
 * kernel_caller: while a function has not built its frame, or has taken it down, the frame
 * pointer is its caller's, and the frame-pointer unwinder skips that caller.
 */
#include <arch/evidence.h>
#include <arch/probe_code.h>

/* The build checks that a function has its frame at every call but the one to a tracer. */
static bool may_lack_frame(const struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;

	return frame->interrupted || (!frame->at_entry && bpf_trampoline_at(walk->previous_ip) &&
				      follows_hook_call(frame->ip));
}

bool kernel_caller_step(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller;
	unsigned long slot = 0;
	bool found;

	if (!fixup_on(walk->context, FIXUP_KERNEL_CALLER) || !may_lack_frame(walk))
		return false;

	caller = walk->unwinder;
	found = find_return(walk, CODE_FRAMED, &slot, &caller.frame.fp);
	if (slot == frame->fp + sizeof(long))
		return false;
	if (found && return_from(walk, &caller, slot))
		return take_step(walk, &caller, FIXUP_KERNEL_CALLER);
	fixup_gave_up(walk->context, FIXUP_KERNEL_CALLER);
	return false;
}
