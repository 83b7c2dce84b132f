// SPDX-License-Identifier: GPL-2.0-only
/*
 * Drives the ORC or the frame-pointer unwinder. The kernel does each read of a return address,
 * so it checks the bounds of the stack and undoes the return hooks that it knows.
 */
#include <callchain_fix/unwinder.h>

#define FRAME_RECORD_SIZE (2 * sizeof(long))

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

static bool is_above(const struct unwind_state *state, unsigned long mark)
{
	return state->sp > mark;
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
}

static void write_fp(struct unwind_state *state, unsigned long fp)
{
	state->next_bp = (unsigned long *)fp;
}

static bool is_above(const struct unwind_state *state, unsigned long mark)
{
	return (unsigned long)state->bp >= mark;
}

#endif

static bool arrive(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;

	unwinder->start = NULL;
	if (unwind_done(state) || (state->regs && user_mode(state->regs)))
		return false;
	unwinder->frame.ip = state->ip;
	unwinder->frame.interrupted = state->regs;
	read_pointers(&unwinder->frame, state);
	return true;
}

bool regs_are_complete(const struct pt_regs *regs)
{
	/* The CPU always sets this bit, and perf_fetch_caller_regs() never does. */
	return regs->flags & X86_EFLAGS_FIXED;
}

void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs)
{
	unwinder->start = regs;
	unwinder->frame = (struct kernel_frame){
		.ip = regs->ip, .sp = regs->sp, .fp = regs->bp, .interrupted = true,
	};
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
	       is_above(&unwinder->state, regs->sp);
}

bool unwinder_step(struct unwinder *unwinder)
{
	if (unwinder->start)
		unwind_start(&unwinder->state, current, unwinder->start, NULL);
	else
		unwind_next_frame(&unwinder->state);
	return arrive(unwinder);
}

bool unwinder_return_from(struct unwinder *unwinder, unsigned long slot)
{
	/* Both unwinders take ip 0 for a call that has only just pushed its return address. */
	struct pt_regs regs = { .cs = __KERNEL_CS, .sp = slot, .bp = unwinder->frame.fp };

	unwind_start(&unwinder->state, current, &regs, NULL);
	return arrive(unwinder);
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
