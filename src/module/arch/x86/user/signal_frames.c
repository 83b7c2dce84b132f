// SPDX-License-Identifier: GPL-2.0-only
/*
 * signal_frames: a handler returns to a restorer, and above that slot the kernel has saved the
 * registers of the function that the signal interrupted. A restorer is an address that the
 * process has registered as one, or the vDSO's; its code may not be in memory.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <asm/sigframe.h>
#include <asm/vdso.h>

#include <callchain_fix/machine.h>
#include <callchain_fix/user_walk.h>

/* It loads the number of sigreturn and makes the call. */
#define RESTORER_SIZE 9

enum restorer { NO_RESTORER, PLAIN_RESTORER, RT_RESTORER };

static enum restorer vdso_restorer(const struct user_frame *frame, unsigned long *start)
{
	const struct mm_struct *mm = current->mm;
	const struct vdso_image *image = mm ? mm->context.vdso_image : NULL;

	if (!image || !image->sym___kernel_sigreturn)
		return NO_RESTORER;
	*start = (unsigned long)mm->context.vdso + image->sym___kernel_rt_sigreturn;
	if (is_in_restorer(frame, *start, RESTORER_SIZE))
		return RT_RESTORER;
	*start = (unsigned long)mm->context.vdso + image->sym___kernel_sigreturn;
	return is_in_restorer(frame, *start, RESTORER_SIZE) ? PLAIN_RESTORER : NO_RESTORER;
}

static enum restorer own_restorer(const struct user_frame *frame, unsigned long *start)
{
	unsigned long flags = registered_restorer(frame, RESTORER_SIZE, start);

	if (!flags)
		return NO_RESTORER;
	return flags & SA_SIGINFO ? RT_RESTORER : PLAIN_RESTORER;
}

static enum restorer find_restorer(const struct user_walk *walk, const struct user_frame *frame,
				   unsigned long *start)
{
	unsigned long first_word;

	if (frame->no_signal)
		return NO_RESTORER;
	if (walk->word_size != sizeof(u64))
		return vdso_restorer(frame, start) ?: own_restorer(frame, start);
	if (!read_user_words(walk, &first_word, frame->sp, 1) ||
	    !may_begin_signal_frame(first_word, walk->word_size))
		return NO_RESTORER;
	return own_restorer(frame, start);
}

/* Here a frame's first word rules out most, so nothing is prepared. */
void signal_frames_begin(struct user_walk *walk)
{
}

bool is_restorer(const struct user_walk *walk, const struct user_frame *frame)
{
	unsigned long start;

	return find_restorer(walk, frame, &start);
}

#define READ_CONTEXT(walk, context, address) ({						\
	bool read = read_user(&(context), address, sizeof(context));			\
											\
	if (read) {									\
		(walk)->frame = (struct user_frame){					\
			.ip = (context).ip, .sp = (context).sp, .fp = (context).bp,	\
			.interrupted = true,						\
		};									\
		(walk)->registers.value[GPR_BX] = (context).bx;				\
	}										\
	read;										\
})

static bool leave_64(struct user_walk *walk, unsigned long slot)
{
#ifdef CONFIG_X86_64
	struct sigcontext_64 context;

	slot += offsetof(struct rt_sigframe, uc.uc_mcontext);
	/* An x32 process has another layout. */
	return read_user(&context.cs, slot + offsetof(struct sigcontext_64, cs),
			 sizeof(context.cs)) &&
	       context.cs == __USER_CS && READ_CONTEXT(walk, context, slot);
#else
	return false;
#endif
}

static bool leave_32(struct user_walk *walk, unsigned long slot, enum restorer kind)
{
#if HAS_32_BIT_PROCESSES
	struct sigcontext_32 context;

	slot += kind == RT_RESTORER ? offsetof(struct rt_sigframe_ia32, uc.uc_mcontext) :
				      offsetof(struct sigframe_ia32, sc);
	/* The kind comes from an action that may have changed since. */
	return read_user(&context.cs, slot + offsetof(struct sigcontext_32, cs),
			 sizeof(context.cs)) &&
	       context.cs == USER_32_CS && READ_CONTEXT(walk, context, slot);
#else
	return false;
#endif
}

enum step signal_frames_step(struct user_walk *walk)
{
	const struct user_frame *frame = &walk->frame;
	unsigned long start, slot = frame->sp - walk->word_size;
	enum restorer kind;
	bool left;

	if (!fixup_on(walk->context, FIXUP_SIGNAL_FRAMES))
		return STEP_NOT_MINE;
	kind = find_restorer(walk, frame, &start);
	if (!kind)
		return STEP_NOT_MINE;

	/* The plain 32-bit restorer first pops the signal's number. */
	if (walk->word_size == sizeof(u64))
		left = leave_64(walk, slot);
	else
		left = leave_32(walk, kind == PLAIN_RESTORER && frame->ip != start ?
				      slot - sizeof(u32) : slot, kind);
	if (!left) {
		fixup_gave_up(walk->context, FIXUP_SIGNAL_FRAMES);
		return STEP_NOT_MINE;
	}
	walk->registers.known = BIT(GPR_SP) | BIT(GPR_FP) | BIT(GPR_BX);
	user_caller_resume(walk);
	fixup_repaired(walk->context, FIXUP_SIGNAL_FRAMES);
	return STEP_TAKEN;
}
