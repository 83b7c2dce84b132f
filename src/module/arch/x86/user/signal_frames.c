// SPDX-License-Identifier: GPL-2.0-only
/* x86's restorers, and the registers that the kernel has saved above a handler's return address. */
#include <linux/sched/signal.h>
#include <asm/sigframe.h>
#include <asm/vdso.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

/* It loads the number of sigreturn and makes the call. */
#define RESTORER_SIZE 9

enum restorer { NO_RESTORER, PLAIN_RESTORER, RT_RESTORER };

static enum restorer vdso_restorer(unsigned long ip, unsigned int size, unsigned long *start)
{
	const struct mm_struct *mm = current->mm;
	const struct vdso_image *image = mm->context.vdso_image;

	if (!image || !image->sym___kernel_sigreturn || !mm->context.vdso)
		return NO_RESTORER;
	*start = (unsigned long)mm->context.vdso + image->sym___kernel_rt_sigreturn;
	if (ip - *start <= size)
		return RT_RESTORER;
	*start = (unsigned long)mm->context.vdso + image->sym___kernel_sigreturn;
	return ip - *start <= size ? PLAIN_RESTORER : NO_RESTORER;
}

static enum restorer find_restorer(struct user_walk *walk, unsigned long ip,
					    bool interrupted, unsigned long *start)
{
	const unsigned int size = interrupted ? RESTORER_SIZE : 0;
	enum restorer kind = vdso_restorer(ip, size, start);
	unsigned long flags;

	if (kind)
		return kind;
	flags = registered_restorer(walk, ip, size, start);
	if (!flags)
		return NO_RESTORER;
	return flags & SA_SIGINFO ? RT_RESTORER : PLAIN_RESTORER;
}

static noinline bool has_restorer_at(struct user_walk *walk, unsigned long ip, bool interrupted)
{
	unsigned long start;

	return find_restorer(walk, ip, interrupted, &start);
}

bool is_restorer(struct user_walk *walk, unsigned long ip, unsigned long sp, bool interrupted)
{
	unsigned long word;

	/* The word rules out most frames, but on another page than the slot it may cost a fault. */
	if (walk->finder.word_size == sizeof(u64) &&
	    offset_in_page(sp - 1) < PAGE_SIZE - sizeof(word) &&
	    !(read_user_longs(&word, sp, 1) && may_begin_signal_frame(word)))
		return false;
	return has_restorer_at(walk, ip, interrupted);
}

/* The layout depends on an action that may have changed since, and x32 has another. */
#define READ_CONTEXT(frame, context, address, code_segment) ({				\
	bool read = read_user(&(context), address, sizeof(context)) &&			\
		    (context).cs == (code_segment);					\
											\
	if (read) {									\
		(frame)->ip = (context).ip;						\
		(frame)->regs = (struct registers){					\
			{ (context).ax, (context).cx, (context).dx, (context).bx,	\
			  (context).sp, (context).bp, (context).si, (context).di },	\
			BIT(GPR_8) - 1							\
		};									\
	}										\
	read;										\
})

static bool leave_64(struct unwind_frame *frame, unsigned long slot)
{
#ifdef CONFIG_X86_64
	struct sigcontext_64 context;

	if (!READ_CONTEXT(frame, context, slot + offsetof(struct rt_sigframe, uc.uc_mcontext),
			  __USER_CS))
		return false;
	/* The context begins with r8 to r15. */
	memcpy(&frame->regs.value[GPR_8], &context, (GPR_COUNT - GPR_8) * sizeof(long));
	frame->regs.known = ALL_REGISTERS;
	return true;
#else
	return false;
#endif
}

static bool leave_32(struct user_walk *walk, unsigned long slot)
{
#if HAS_32_BIT_PROCESSES
	struct unwind_frame *frame = &walk->frame;
	struct sigcontext_32 context;
	unsigned long start;

	switch (find_restorer(walk, frame->ip, frame->interrupted, &start)) {
	case RT_RESTORER:
		slot += offsetof(struct rt_sigframe_ia32, uc.uc_mcontext);
		break;
	case PLAIN_RESTORER:
		/* This restorer first pops the signal's number. */
		slot += offsetof(struct sigframe_ia32, sc) - (frame->ip == start ? 0 : sizeof(u32));
		break;
	default:
		return false;
	}
	return READ_CONTEXT(frame, context, slot, USER_32_CS);
#else
	return false;
#endif
}

bool leave_signal_frame(struct user_walk *walk)
{
	const unsigned int word_size = walk->finder.word_size;
	const unsigned long slot = frame_sp(&walk->frame) - word_size;

	walk->finder.kernel_assumes_entry = false;
	return word_size == sizeof(u64) ? leave_64(&walk->frame, slot) : leave_32(walk, slot);
}
