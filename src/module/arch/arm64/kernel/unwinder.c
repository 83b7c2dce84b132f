// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows frame records by the kernel's rules, on the stack that is in use and then on the task's.
 * A chain that leads to another, as the firmware's, is left to the kernel.
 */
#include <linux/sched/task_stack.h>
#include <asm/stack_pointer.h>

#include <arch/machine.h>
#include <callchain_fix/kernel_walk.h>

#define MAX_TRACER_FRAMES 32

/* Mapped stacks are all of one size, and aligned to it. */
static unsigned long current_stack_end(void)
{
	return (current_stack_pointer | (THREAD_SIZE - 1)) + 1;
}

static bool holds(unsigned long low, unsigned long high, unsigned long address, size_t size)
{
	return address >= low && address <= high - size;
}

const unsigned long *live_record(unsigned long address)
{
	if (!IS_ALIGNED(address, sizeof(long)) ||
	    !holds(current_stack_pointer, current_stack_end(), address, FRAME_RECORD_SIZE))
		return NULL;
	return (unsigned long *)address;
}

unsigned long return_below(unsigned long address)
{
	const unsigned long *record = __builtin_frame_address(0);
	int i;

	for (i = 0; record && i < MAX_TRACER_FRAMES; i++) {
		unsigned long next = READ_ONCE_NOCHECK(record[0]);

		if (next >= address || !live_record(next))
			return ptrauth_strip_kernel_insn_pac(READ_ONCE_NOCHECK(record[1]));
		record = live_record(next);
	}
	return 0;
}

void frame_registers(struct registers *regs, const struct kernel_frame *frame)
{
	regs->known = BIT(GPR_FP);
	if (frame->regs)
		trap_registers(regs, frame->regs);
	regs->value[GPR_FP] = frame->fp;
}

void frame_as_trap(struct pt_regs *regs, const struct kernel_frame *frame)
{
	*regs = (struct pt_regs){};
	regs->pc = frame->ip;
	regs->sp = frame->sp;
	regs->regs[GPR_FP] = frame->fp;
	regs->pstate = PSR_MODE_EL1h;
}

static struct kernel_frame trapped_frame(struct pt_regs *regs)
{
	return (struct kernel_frame){
		.ip = regs->pc, .sp = regs->sp, .fp = regs->regs[GPR_FP], .interrupted = true,
		.regs = regs,
	};
}

void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs)
{
	*unwinder = (struct unwinder){
		.frame = trapped_frame(regs),
		.low = current_stack_pointer, .high = current_stack_end(),
	};
}

noinline bool unwinder_start_here(struct unwinder *unwinder)
{
	*unwinder = (struct unwinder){
		.frame.fp = (unsigned long)__builtin_frame_address(0),
		.low = current_stack_pointer, .high = current_stack_end(),
	};
	return unwinder_step(unwinder);
}

/* Moves on to the task's stack if the record is there. */
static bool reaches(struct unwinder *unwinder, unsigned long record)
{
	unsigned long low = (unsigned long)task_stack_page(current), high = low + THREAD_SIZE;

	if (holds(unwinder->low, unwinder->high, record, FRAME_RECORD_SIZE))
		return true;
	if (unwinder->high == high || !holds(low, high, record, FRAME_RECORD_SIZE))
		return false;
	unwinder->low = low;
	unwinder->high = high;
	return true;
}

/* The registers that hold the frame's record, if the frame is the entry code of a trap. */
static struct pt_regs *trap_of(const struct unwinder *unwinder, const unsigned long *record)
{
	const struct kernel_frame *frame = &unwinder->frame;
	struct pt_regs *regs = (void *)frame->fp - offsetof(struct pt_regs, stackframe);

	/* An earlier trap leaves such registers behind, so the code must be right too. */
	if ((record[1] && !between_symbols(SYMBOL_ENTRY_START, SYMBOL_ENTRY_END, frame->ip)) ||
	    !holds(unwinder->low, unwinder->high, (unsigned long)regs, sizeof(*regs)))
		return NULL;
	return is_trap_record(regs, record) ? regs : NULL;
}

bool unwinder_step(struct unwinder *unwinder)
{
	struct kernel_frame *frame = &unwinder->frame;
	unsigned long record[2], fp = frame->fp;
	struct pt_regs *trap;

	if (frame->at_entry) {
		unwinder_return_to(unwinder, unwinder->link, fp);
		return true;
	}
	if ((long)fp >= 0 || !IS_ALIGNED(fp, record_alignment) ||
	    fp == (unsigned long)&task_pt_regs(current)->stackframe)
		return false;
	if (!reaches(unwinder, fp)) {
		unwinder->lost = true;
		return false;
	}

	record[0] = READ_ONCE_NOCHECK(((unsigned long *)fp)[0]);
	record[1] = READ_ONCE_NOCHECK(((unsigned long *)fp)[1]);
	trap = trap_of(unwinder, record);
	unwinder->low = fp + FRAME_RECORD_SIZE;
	if (trap) {
		*frame = trapped_frame(trap);
		frame->ip = ptrauth_strip_kernel_insn_pac(frame->ip);
		return true;
	}
	frame->sp = fp + FRAME_RECORD_SIZE;
	unwinder_return_to(unwinder, record[1], record[0]);
	/* Even a null return address may have been signed. */
	return frame->fp || frame->ip;
}
