/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a user stack, and the questions that it puts to its fixups. */
#ifndef CALLCHAIN_FIX_USER_WALK_H
#define CALLCHAIN_FIX_USER_WALK_H

#include <linux/perf_event.h>

#include <callchain_fix/fixups.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/uprobe_state.h>

struct user_frame {
	unsigned long ip;
	/* The word below is the slot that a return address @ip was read from. */
	unsigned long sp;
	unsigned long fp;
};

struct user_walk {
	struct user_frame frame;
	unsigned int word_size;
	struct tally *tally;
	struct uprobe_state uprobes;
	struct return_slots returns;
};

/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs, struct tally *tally);

#ifdef CONFIG_UPROBES
void uretprobe_begin(struct user_walk *walk);
/* Puts the caller in place of a trampoline. Returns false if the chain must end before it. */
bool uretprobe_recover(struct user_walk *walk);
#else
static inline void uretprobe_begin(struct user_walk *walk)
{
}

static inline bool uretprobe_recover(struct user_walk *walk)
{
	return true;
}
#endif

#endif
