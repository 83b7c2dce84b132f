// SPDX-License-Identifier: GPL-2.0-only
/*
 * jit_frames: steps through BPF programs, trampolines and the dispatcher. The kernel assumes
 * that they always have a frame, or stops at them, and it does not know classic BPF at all.
 */
#include <linux/bpf.h>

#include <arch/evidence.h>
#include <arch/machine.h>
#include <arch/probe_code.h>

/* Moves @caller up one frame. Sets @repaired if the kernel would have gone elsewhere. */
static bool leave_frame(struct unwinder *caller, struct jit_frame jit, bool *repaired)
{
	struct unwinder stock;

	*repaired = true;
	switch (jit.shape) {
	case SHAPE_NO_FRAME:
		return unwinder_return_from(caller, caller->frame.sp);
	case SHAPE_FP_PUSHED:
		return unwinder_return_from(caller, caller->frame.sp + sizeof(long));
	case SHAPE_FRAME:
		stock = *caller;
		if (!unwinder_step(&stock))
			return unwinder_follow_fp(caller);
		*caller = stock;
		*repaired = false;
		return true;
	case SHAPE_FP_LOWERED:
		caller->frame.fp += jit.lowered_by;
		return unwinder_follow_fp(caller);
	default:
		return false;
	}
}

/*
 * Without a symbol, only the code on both sides of the frame shows that it is one. With
 * net.core.bpf_jit_kallsyms=0, the default of 5.4, no program has a symbol.
 */
static bool leave_classic(struct kernel_walk *walk, struct unwinder *caller, bool *repaired)
{
	const struct kernel_frame *frame = &caller->frame;

	if (!is_executable(frame->ip) || !(frame->interrupted || follows_call(frame->ip)))
		return false;
	return leave_frame(caller, jit_frame_at(frame->ip, NULL), repaired) &&
	       kretprobe_recover(walk, caller) && is_return_address(frame->ip);
}

static bool leave_named(struct unwinder *caller, const struct bpf_ksym *symbol, bool *repaired)
{
	/* The dispatcher only compares and jumps. */
	bool dispatcher = !symbol->prog && str_has_prefix(symbol->name, "bpf_dispatcher_");

	return leave_frame(caller, dispatcher ? (struct jit_frame){ SHAPE_NO_FRAME } :
						jit_frame_at(caller->frame.ip, symbol), repaired);
}

static bool may_be_jit(const struct kernel_walk *walk)
{
	return fixup_on(walk->context, FIXUP_JIT_FRAMES) &&
	       in_module_space(walk->unwinder.frame.ip);
}

bool jit_frames_step(struct kernel_walk *walk)
{
	unsigned long ip = walk->unwinder.frame.ip;
	const struct bpf_ksym *symbol;
	struct unwinder caller;
	bool repaired;

	if (!may_be_jit(walk))
		return false;
	symbol = bpf_symbol_at(ip);
	if (!symbol && is_known_text(ip))
		return false;

	caller = walk->unwinder;
	if (symbol ? !leave_named(&caller, symbol, &repaired) :
		     !leave_classic(walk, &caller, &repaired)) {
		fixup_gave_up(walk->context, FIXUP_JIT_FRAMES);
		return false;
	}
	if (repaired)
		fixup_repaired(walk->context, FIXUP_JIT_FRAMES);
	walk->unwinder = caller;
	return true;
}

bool jit_frames_knows(struct kernel_walk *walk)
{
	struct unwinder caller;
	bool repaired;

	if (!may_be_jit(walk))
		return false;

	caller = walk->unwinder;
	if (!leave_classic(walk, &caller, &repaired)) {
		fixup_gave_up(walk->context, FIXUP_JIT_FRAMES);
		return false;
	}
	fixup_repaired(walk->context, FIXUP_JIT_FRAMES);
	return true;
}
