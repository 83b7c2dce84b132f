// SPDX-License-Identifier: GPL-2.0-only
/*
 * fexit_repeat: a function under fexit goes to its BPF trampoline, which calls the rest of it. So
 * its own stacks hold the trampoline and, if it got there by a call, the function a second time.
 * If it got there by a jump, the stacks of the trampoline's programs lack it instead. For an fexit
 * program that is what those kernels promise, as the function has returned.
 */
#include <arch/evidence.h>
#include <callchain_fix/fexit_repeat.h>
#include <arch/machine.h>
#include <arch/probe_code.h>

static bool restore_traced(struct kernel_walk *walk)
{
	const struct bpf_ksym *trampoline = bpf_trampoline_at(walk->previous_ip);
	struct kernel_frame frame = walk->unwinder.frame;

	if (!trampoline || frame.interrupted || follows_hook_call(frame.ip))
		return false;
	frame.ip = traced_function(trampoline, walk->previous_ip);
	if (!frame.ip || frame.ip == walk->unwinder.frame.ip)
		return false;
	frame.sp -= sizeof(long);
	frame.at_entry = true;
	unwinder_move_to(&walk->unwinder, &frame);
	fixup_repaired(walk->context, FIXUP_FEXIT_REPEAT);
	return true;
}

static bool skip_trampoline(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller;
	unsigned long traced;

	if (frame->interrupted || !bpf_trampoline_at(frame->ip) ||
	    !follows_traced_call(frame->ip, &traced))
		return false;

	/* A call by pointer takes its address from that very slot. */
	caller = walk->unwinder;
	return skip_to_caller(walk, &caller, unwinder_follow_fp(&caller) &&
			      ((traced && caller.frame.ip != traced) ||
			       unwinder_return_from(&caller, caller.frame.sp)));
}

void fexit_repeat_settle(struct kernel_walk *walk)
{
	int i = 0;

	if (!fixup_on(walk->context, FIXUP_FEXIT_REPEAT) ||
	    !(in_module_space(walk->previous_ip) || in_module_space(walk->unwinder.frame.ip)) ||
	    restore_traced(walk))
		return;
	while (i++ < MAX_TRAMPOLINES_IN_A_ROW && skip_trampoline(walk))
		;
}
