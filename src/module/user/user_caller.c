// SPDX-License-Identifier: GPL-2.0-only
/*
 * user_caller: finds the callers of the functions at the top of the stack that have no frame,
 * which a frame-pointer walk skips. The process controls every byte that is read here.
 */
#include <callchain_fix/frameless.h>
#include <callchain_fix/machine.h>
#include <callchain_fix/scan_cache.h>
#include <callchain_fix/user_code.h>
#include <callchain_fix/user_walk.h>

static_assert(__const_hweight32(USER_TRACKED) <= MAX_TRACKED);

void user_caller_resume(struct user_walk *walk)
{
	/* One more, to see whether the last caller has a frame. */
	walk->frames_left = fixup_on(walk->context, FIXUP_USER_CALLER) ? MAX_FRAMELESS + 1 : 0;
}

void user_caller_begin(struct user_walk *walk)
{
	trap_registers(&walk->registers, walk->regs);
	walk->budget = is_frameless(walk) ? FRAMELESS_BUDGET : STACK_BUDGET;
	user_caller_resume(walk);
}

static bool scan_function(struct user_walk *walk, unsigned long *slot)
{
	const struct user_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;
	struct scan_cache *cache = cache_of(walk->context);
	unsigned int budget = min_t(unsigned int, walk->budget, FUNCTION_BUDGET);
	bool found;

	scan->request = (struct scan_request){
		.ip = frame->ip, .after_call = !frame->interrupted, .tracked = USER_TRACKED,
		.budget = budget,
	};
	memory_open(&scan->memory, walk->word_size, 0);
	if (!cache || !scan_cache_ask(cache, scan, &found)) {
		if (frame->interrupted && has_hit_uprobe())
			uncover_breakpoint(&scan->memory, frame->ip, &walk->uprobes);
		found = scan_code(scan);
		if (cache)
			scan_cache_keep(cache, scan, found);
	}
	walk->budget -= budget - scan->request.budget;
	return found && evaluate(scan, scan->slot, &walk->registers, slot);
}

static enum step go_to_caller(struct user_walk *walk, unsigned long caller)
{
	const struct registers *regs = &walk->registers;
	unsigned long fp = walk->frame.fp;

	/* An unknown frame pointer ends the chain unless the caller's code gives it back. */
	walk->frame = (struct user_frame){
		.ip = user_return_address(caller),
		.sp = user_word(walk, regs->value[GPR_SP]),
		.fp = regs->known & BIT(GPR_FP) ? user_word(walk, regs->value[GPR_FP]) : 0,
	};
	walk->registers.known &= USER_TRACKED;
	walk->own_fp |= walk->frame.fp != fp;
	fixup_repaired(walk->context, FIXUP_USER_CALLER);
	return STEP_TAKEN;
}

/* The kernel's answer stands, but a frame pointer that it would not have used must be proved. */
static enum step leave_to_fp(struct user_walk *walk)
{
	return !walk->own_fp || fp_is_frame(walk) ? STEP_NOT_MINE : STEP_END;
}

static enum step give_up(struct user_walk *walk)
{
	walk->frames_left = 0;
	fixup_gave_up(walk->context, FIXUP_USER_CALLER);
	return leave_to_fp(walk);
}

enum step user_caller_step(struct user_walk *walk)
{
	const struct user_frame *frame = &walk->frame;
	struct registers *regs = &walk->registers;
	struct scan *scan = walk->context->scan;
	unsigned long slot, caller;
	bool in_slot;

	if (!walk->frames_left)
		return leave_to_fp(walk);
	walk->frames_left--;
	regs->value[GPR_SP] = frame->sp;
	regs->value[GPR_FP] = frame->fp;

	if (!scan_function(walk, &slot)) {
		if (!was_just_called(walk, &slot, &caller))
			return give_up(walk);
		regs->value[GPR_SP] = slot + walk->word_size;
		return go_to_caller(walk, caller);
	}

	slot = user_word(walk, slot);
	in_slot = !HAS_LINK_REGISTER || scan->target.loaded;
	if (in_slot && slot == frame->fp + walk->word_size) {
		/*
		 * Below code that uses the frame pointer for other things, there is often more. But
		 * with a link register, a frame record does not tell the caller's sp.
		 */
		if (!walk->own_fp || HAS_LINK_REGISTER)
			walk->frames_left = 0;
		regs->known &= BIT(GPR_SP) | BIT(GPR_FP);
		return walk->own_fp && !fp_is_frame(walk) ? STEP_END : STEP_FRAMED;
	}
	/* A slot beyond a live frame means that the scan has strayed into another function. */
	if (!walk->frames_left || (in_slot && slot < frame->sp) ||
	    (frame->fp < slot && fp_is_frame(walk)) ||
	    !evaluate(scan, scan->target, regs, &caller) || !is_user_return(walk, slot, caller))
		return give_up(walk);

	scan_advance(scan, regs);
	if (!(regs->known & BIT(GPR_SP))) {
		if (!HAS_LINK_REGISTER)
			return give_up(walk);
		regs->value[GPR_SP] = slot + walk->word_size;
		walk->frames_left = 0;
	}
	return go_to_caller(walk, caller);
}

bool user_caller_vouches(struct user_walk *walk)
{
	unsigned long word, fp = walk->frame.fp;

	if (!fixup_on(walk->context, FIXUP_USER_CALLER) || !fp ||
	    !IS_ALIGNED(fp, walk->word_size) ||
	    !holds_return_address(walk, fp + walk->word_size, &word))
		return false;
	fixup_repaired(walk->context, FIXUP_USER_CALLER);
	return true;
}
