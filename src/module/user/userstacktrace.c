// SPDX-License-Identifier: GPL-2.0-only
/* userstacktrace: tracefs has a user walk of its own, and gets the module's in place of it. */
#include <linux/sched/task_stack.h>

#include <arch/machine.h>
#include <callchain_fix/user_walk.h>

/* tracefs asks for 8. */
#define MAX_FRAMES 16

unsigned int userstacktrace_save(unsigned long *store, unsigned int size,
				 struct walk_context *context)
{
	u64 buffer[1 + MAX_FRAMES];
	struct perf_callchain_entry_ctx chain = { .entry = (void *)buffer, .max_stack = size };
	struct pt_regs *regs = task_pt_regs(current);
	unsigned int i;

	if (!fixup_on(context, FIXUP_USERSTACKTRACE) || !size || !current->mm ||
	    current->flags & (PF_KTHREAD | PF_IO_WORKER) || !user_mode(regs))
		return 0;
	if (size > MAX_FRAMES) {
		fixup_gave_up(context, FIXUP_USERSTACKTRACE);
		return 0;
	}

	chain.entry->nr = 0;
	if (!user_walk(&chain, regs, context))
		return 0;
	/* tracefs's walk takes every process for one of the kernel's width. */
	if (context->repaired || user_word_size(regs) != sizeof(long))
		fixup_repaired(context, FIXUP_USERSTACKTRACE);
	/* Without user_caller this was perf's walk, which unlike tracefs's follows bp below sp. */
	else if (!fixup_on(context, FIXUP_USER_CALLER))
		return 0;
	if (context->mode != MODE_REPAIR)
		return 0;
	for (i = 0; i < chain.entry->nr; i++)
		store[i] = chain.entry->ip[i];
	return chain.entry->nr;
}
