// SPDX-License-Identifier: GPL-2.0-only
/*
 * On arm64 a handler returns to a restorer, with a frame record that the kernel has made of
 * x29 and x30. So the interrupted function is missing, and x30 stands there even if it is stale.
 */
#include <linux/sched/signal.h>
#include <asm/ucontext.h>
#include <asm/vdso.h>

#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

/* It loads the number of sigreturn and makes the call. */
#define RESTORER_SIZE (2 * INSTRUCTION_SIZE)
/* The context ends where that record begins, unless very large vector registers lie between. */
#define CONTEXT_SIZE ALIGN(sizeof(struct sigcontext), 16)

bool is_restorer(struct user_walk *walk, unsigned long ip, unsigned long sp, bool interrupted)
{
	void *vdso = current->mm->context.vdso;
	unsigned long start;
	unsigned int size = 0;

	/* Except during the call, the address after a restorer is the next function's. */
	if (interrupted)
		size = ip == walk->regs->pc && in_syscall(walk->regs) ?
		       RESTORER_SIZE : RESTORER_SIZE - INSTRUCTION_SIZE;
	return (vdso && ip - (unsigned long)VDSO_SYMBOL(vdso, sigtramp) <= size) ||
	       registered_restorer(walk, ip, size, &start);
}

bool leave_signal_frame(struct user_walk *walk)
{
	struct unwind_frame *frame = &walk->frame;
	const unsigned long fp = frame_fp(frame), context = fp - CONTEXT_SIZE;
	const unsigned long saved = context + offsetof(struct sigcontext, regs);
	struct { unsigned long fp, link, sp, pc; } last;
	unsigned long record[2];

	if (!read_user(record, fp, sizeof(record)) ||
	    !read_user(&last, saved + GPR_FP * sizeof(long), sizeof(last)) ||
	    last.fp != record[0] || last.link != record[1] || !last.pc)
		return false;

	frame->regs.known = read_user(frame->regs.value, saved, GPR_FP * sizeof(long)) ?
			    ALL_REGISTERS : USER_TRACKED;
	frame->regs.value[GPR_FP] = last.fp;
	frame->regs.value[GPR_LINK] = last.link;
	frame->regs.value[GPR_SP] = last.sp;
	frame->ip = last.pc;
	/* If the interrupted function has no rule, x30 stays, as in the kernel's walk. */
	walk->finder.kernel_assumes_entry = fp == walk->finder.kernel_fp;
	if (fp == walk->finder.kernel_fp)
		walk->finder.kernel_fp = kernel_follows(0, last.fp) ? last.fp : NO_RECORD;
	return true;
}
