// SPDX-License-Identifier: GPL-2.0-only
/*
 * Drives the ORC or the frame-pointer unwinder. The kernel does each read of a return address,
 * so it checks the bounds of the stack and undoes the return hooks that it knows.
 */
#include <callchain_fix/machine.h>
#include <callchain_fix/unwinder.h>

#define FRAME_RECORD_SIZE (2 * sizeof(long))
#define NO_FRAME 2

#ifdef CONFIG_UNWINDER_ORC

static void read_pointers(struct kernel_frame *frame, const struct unwind_state *state)
{
	frame->sp = state->sp;
	frame->fp = state->bp;
}

static void write_fp(struct unwind_state *state, unsigned long fp)
{
	state->bp = fp;
}

static struct pt_regs *whole_regs(const struct unwind_state *state)
{
	return state->full_regs ? state->regs : NULL;
}

static void rename_state(struct unwind_state *state, unsigned long ip)
{
	state->ip = ip;
	state->signal = false;
}

static void restart(struct unwind_state *state, struct pt_regs *regs)
{
	unwind_start(state, current, regs, NULL);
	if (state->prev_regs == regs)
		state->prev_regs = NULL;
}

#else

static void read_pointers(struct kernel_frame *frame, const struct unwind_state *state)
{
	if (state->regs) {
		frame->sp = state->regs->sp;
		frame->fp = state->regs->bp;
		return;
	}
	frame->sp = (unsigned long)state->bp + FRAME_RECORD_SIZE;
	frame->fp = (unsigned long)state->next_bp ?: READ_ONCE_NOCHECK(*state->bp);
	if (frame->fp == NO_FRAME)
		frame->fp = 0;
}

static void write_fp(struct unwind_state *state, unsigned long fp)
{
	state->next_bp = (unsigned long *)fp;
}

static struct pt_regs *whole_regs(const struct unwind_state *state)
{
	return state->regs;
}

static void rename_state(struct unwind_state *state, unsigned long ip)
{
	state->ip = ip;
}

static void restart(struct unwind_state *state, struct pt_regs *regs)
{
	/* The frame may be on another stack than sp, and all before the first frame is skipped. */
	bool is_record = regs->ip && regs->bp && IS_ALIGNED(regs->bp, sizeof(long));

	/* The unwinder takes 0 for no frame pointer, and would step on. */
	regs->bp = regs->bp ?: NO_FRAME;
	unwind_start(state, current, regs, is_record ? (unsigned long *)regs->bp : NULL);
}

#endif

static bool arrive(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;

	if (unwind_done(state) || (state->regs && user_mode(state->regs)))
		return false;
	unwinder->in_step = true;
	unwinder->frame.ip = state->ip;
	unwinder->frame.interrupted = state->regs;
	unwinder->frame.at_entry = false;
	unwinder->frame.regs = whole_regs(state);
	read_pointers(&unwinder->frame, state);
	return true;
}

static bool step_from(struct unwinder *unwinder, unsigned long ip, unsigned long sp)
{
	struct pt_regs regs = { .cs = __KERNEL_CS, .ip = ip, .sp = sp, .bp = unwinder->frame.fp };

	restart(&unwinder->state, &regs);
	return arrive(unwinder);
}

bool regs_are_complete(const struct pt_regs *regs)
{
	/* The CPU always sets this bit, and perf_fetch_caller_regs() never does. */
	return regs->flags & X86_EFLAGS_FIXED;
}

void frame_registers(struct registers *regs, const struct kernel_frame *frame)
{
	const struct pt_regs *trap = frame->regs;

	regs->known = BIT(GPR_SP) | BIT(GPR_FP);
	if (trap)
		trap_registers(regs, trap);
	regs->value[GPR_SP] = frame->sp;
	regs->value[GPR_FP] = frame->fp;
}

void frame_as_trap(struct pt_regs *regs, const struct kernel_frame *frame)
{
	*regs = (struct pt_regs){
		.ip = frame->ip, .sp = frame->sp, .bp = frame->fp,
		.cs = __KERNEL_CS, .flags = X86_EFLAGS_FIXED,
	};
}

void unwinder_move_to(struct unwinder *unwinder, const struct kernel_frame *frame)
{
	unwinder->frame = *frame;
	unwinder->in_step = false;
}

void unwinder_rename(struct unwinder *unwinder, unsigned long ip)
{
	unwinder->frame.ip = ip;
	unwinder->frame.interrupted = false;
	unwinder->frame.regs = NULL;
	rename_state(&unwinder->state, ip);
}

void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs)
{
	unwinder_move_to(unwinder, &(struct kernel_frame){
		.ip = regs->ip, .sp = regs->sp, .fp = regs->bp, .interrupted = true, .regs = regs,
	});
}

bool unwinder_start_here(struct unwinder *unwinder)
{
	/* Frames below the one that holds @unwinder are gone by the next step. */
	unwind_start(&unwinder->state, current, NULL, (unsigned long *)unwinder);
	return arrive(unwinder);
}

bool unwinder_is_beyond(struct unwinder *unwinder, const struct pt_regs *regs)
{
	return on_stack(&unwinder->state.stack_info, (void *)regs->sp, sizeof(long)) &&
	       unwinder->frame.sp > regs->sp;
}

bool unwinder_step(struct unwinder *unwinder)
{
	const struct kernel_frame *frame = &unwinder->frame;

	if (frame->at_entry)
		return unwinder_return_from(unwinder, frame->sp);
	if (IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) && !frame->fp)
		return false;
	if (unwinder->in_step)
		unwind_next_frame(&unwinder->state);
	else if (frame->regs)
		unwind_start(&unwinder->state, current, frame->regs, NULL);
	else	/* A return address may already belong to the next function. */
		return step_from(unwinder, frame->ip - !frame->interrupted, frame->sp);
	return arrive(unwinder);
}

bool unwinder_return_from(struct unwinder *unwinder, unsigned long slot)
{
	/* Both unwinders take ip 0 for a call that has only just pushed its return address. */
	return step_from(unwinder, 0, slot);
}

bool unwinder_follow_fp(struct unwinder *unwinder)
{
	struct kernel_frame *frame = &unwinder->frame;
	unsigned long sp = frame->sp, fp = frame->fp;

	if (fp < sp || !IS_ALIGNED(fp, sizeof(long)) ||
	    !unwinder_return_from(unwinder, fp + sizeof(long)) ||
	    !on_stack(&unwinder->state.stack_info, (void *)sp, fp + FRAME_RECORD_SIZE - sp))
		return false;
	frame->fp = READ_ONCE_NOCHECK(*(unsigned long *)fp);
	write_fp(&unwinder->state, frame->fp);
	return true;
}
