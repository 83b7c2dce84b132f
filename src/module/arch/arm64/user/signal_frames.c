// SPDX-License-Identifier: GPL-2.0-only
/*
 * signal_frames: a handler returns to a restorer, with a frame record that the kernel has made of
 * x29 and x30. So the interrupted function is missing, and x30 stands there even if it is stale.
 */
#include <linux/sched/signal.h>
#include <asm/ucontext.h>
#include <asm/vdso.h>

#include <callchain_fix/machine.h>
#include <callchain_fix/user_walk.h>

/* It loads the number of sigreturn and makes the call. */
#define RESTORER_SIZE (2 * INSTRUCTION_SIZE)
/* The context ends where that record begins, unless very large vector registers lie between. */
#define CONTEXT_SIZE ALIGN(sizeof(struct sigcontext), 16)

void signal_frames_begin(struct user_walk *walk)
{
	const struct sighand_struct *handlers = rcu_dereference_raw(current->sighand);
	int i;

	walk->first_restorer = ULONG_MAX;
	for (i = 0; handlers && i < _NSIG; i++) {
		unsigned long start = (unsigned long)READ_ONCE(handlers->action[i].sa.sa_restorer);

		if (!start)
			continue;
		walk->first_restorer = min(walk->first_restorer, start);
		walk->last_restorer = max(walk->last_restorer, start + RESTORER_SIZE);
	}
}

bool is_restorer(const struct user_walk *walk, const struct user_frame *frame)
{
	const struct mm_struct *mm = current->mm;
	/* Except during the call, the address after a restorer is the next function's. */
	unsigned int size = frame->ip == walk->regs->pc && in_syscall(walk->regs) ?
			    RESTORER_SIZE : RESTORER_SIZE - INSTRUCTION_SIZE;
	unsigned long start;

	if (mm && mm->context.vdso &&
	    is_in_restorer(frame, (unsigned long)VDSO_SYMBOL(mm->context.vdso, sigtramp), size))
		return true;
	return frame->ip >= walk->first_restorer && frame->ip <= walk->last_restorer &&
	       registered_restorer(frame, size, &start);
}

enum step signal_frames_step(struct user_walk *walk)
{
	unsigned long context = walk->frame.fp - CONTEXT_SIZE, record[2], ip;
	struct registers *regs = &walk->registers;

	if (!fixup_on(walk->context, FIXUP_SIGNAL_FRAMES) || !is_restorer(walk, &walk->frame))
		return STEP_NOT_MINE;

	/* The context has sp after x30, as the walk does. */
	if (!read_user(record, walk->frame.fp, sizeof(record)) ||
	    !read_user(regs->value, context + offsetof(struct sigcontext, regs),
		       sizeof(regs->value)) ||
	    !read_user(&ip, context + offsetof(struct sigcontext, pc), sizeof(ip)) ||
	    regs->value[GPR_FP] != record[0] || regs->value[GPR_LINK] != record[1] || !ip) {
		walk->frames_left = 0;
		fixup_gave_up(walk->context, FIXUP_SIGNAL_FRAMES);
		return STEP_NOT_MINE;
	}
	regs->known = ALL_REGISTERS;
	walk->frame = (struct user_frame){
		.ip = ip, .sp = regs->value[GPR_SP], .fp = record[0], .interrupted = true,
	};
	user_caller_resume(walk);
	fixup_repaired(walk->context, FIXUP_SIGNAL_FRAMES);
	return STEP_TAKEN;
}
