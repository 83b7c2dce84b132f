// SPDX-License-Identifier: GPL-2.0-only
/*
 * Drives the ORC or the frame-pointer unwinder. The kernel does each read of a return address,
 * so it checks the bounds of the stack and undoes the return hooks that it knows.
 */
#include <arch/machine.h>
#include <callchain_fix/return_hooks.h>
#include <callchain_fix/kernel_walk.h>

#define FRAME_RECORD_SIZE (2 * sizeof(long))
#define NO_FRAME 2
/* No function of the kernel aligns its frame to more. */
#define MAX_FRAME_ALIGNMENT 128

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

/* Makes the state that a step to @frame would leave, if that is possible. */
static bool stand_on(struct unwind_state *state, const struct kernel_frame *frame,
		     unsigned long visited_stacks)
{
	*state = (struct unwind_state){
		.stack_info = state->stack_info, .stack_mask = visited_stacks, .task = current,
		.ip = frame->ip, .sp = frame->sp, .bp = frame->fp,
	};
	return true;
}

/* Stores and steps for as long as the state is in plain text. Returns false where it ends. */
static bool run_through_plain(struct unwind_state *state, struct perf_callchain_entry_ctx *chain,
			      unsigned long *last)
{
	struct pt_regs *bottom = task_pt_regs(current);

	while (!state->regs && is_plain_text(state->ip)) {
		*last = state->ip;
		/* A step from just below the user's registers could only find them. */
		if (perf_callchain_store(chain, *last) ||
		    (state->sp == (unsigned long)bottom && user_mode(bottom)) ||
		    !unwind_next_frame(state))
			return false;
	}
	return true;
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

static bool stand_on(struct unwind_state *state, const struct kernel_frame *frame,
		     unsigned long visited_stacks)
{
	return false;
}

/* This unwinder needs a check before each step. */
static bool run_through_plain(struct unwind_state *state, struct perf_callchain_entry_ctx *chain,
			      unsigned long *last)
{
	return true;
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

/* A function that realigns its stack copies its return address down, from within the alignment. */
static bool may_be_copy(const unsigned long *slot, const unsigned long *stack_end)
{
	const unsigned long aligned = (unsigned long)(slot + 1) | MAX_FRAME_ALIGNMENT;
	const unsigned long *word = slot + 1, *last = word + (aligned & -aligned) / sizeof(long);

	for (; word <= last && word < stack_end; word++)
		if (READ_ONCE_NOCHECK(*word) == READ_ONCE_NOCHECK(*slot))
			return true;
	return false;
}

/*
 * perf_fetch_caller_regs() gives the frame record of a function that is still running, and its
 * return address. An fprobe gives the sp of a function's entry, where a return address lies, or
 * of its return, which is above the slot that was hooked.
 */
bool unwinder_start_beyond(struct unwinder *unwinder, const struct pt_regs *regs)
{
	unsigned long *record = (unsigned long *)regs->sp, fp, below, visited = 0;
	struct stack_info *stack = &unwinder->state.stack_info;

	if (!symbol_addresses[SYMBOL_GET_STACK_INFO] || record <= (unsigned long *)unwinder ||
	    static_call(call_get_stack_info)((void *)unwinder, current, stack, &visited) ||
	    !on_stack(stack, record, FRAME_RECORD_SIZE))
		return false;

	below = READ_ONCE_NOCHECK(record[-1]);
	fp = READ_ONCE_NOCHECK(record[0]);
	if (READ_ONCE_NOCHECK(record[1]) != regs->ip || below == regs->ip ||
	    is_return_hook(below) || in_module_space(fp) ||
	    between_symbols(SYMBOL_TEXT_START, SYMBOL_TEXT_END, fp) ||
	    may_be_copy(&record[1], stack->end))
		return false;
	unwinder_move_to(unwinder, &(struct kernel_frame){
		.ip = regs->ip, .sp = regs->sp + FRAME_RECORD_SIZE, .fp = fp,
	});
	unwinder->in_step = stand_on(&unwinder->state, &unwinder->frame, visited);
	return true;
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

bool unwinder_store_plain(struct unwinder *unwinder, struct perf_callchain_entry_ctx *chain,
			  unsigned long *last)
{
	*last = unwinder->frame.ip;
	return !perf_callchain_store(chain, *last) && unwinder_step(unwinder) &&
	       run_through_plain(&unwinder->state, chain, last) && arrive(unwinder);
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
