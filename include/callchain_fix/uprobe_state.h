/* SPDX-License-Identifier: GPL-2.0-only */
/* What uprobes keep about the current task, read so that freed memory does no harm. */
#ifndef CALLCHAIN_FIX_UPROBE_STATE_H
#define CALLCHAIN_FIX_UPROBE_STATE_H

#include <linux/sched.h>

#include <arch/registers.h>

struct arch_uprobe;
struct return_instance;

/* A member is zero where there is no such thing, or it cannot be trusted. */
struct uprobe_state {
	/* What a uretprobe puts in place of a return address. */
	unsigned long trampoline;
	const struct return_instance *instances;
	unsigned int depth;
	/* The probe whose handlers are running. */
	const struct arch_uprobe *hit;
	/* While an instruction is stepped: its address, and that of its copy. */
	unsigned long stepped, step_slot;
};

/* Returns false, and leaves @state alone, if the task has never hit a uprobe. */
bool uprobe_state_read(struct uprobe_state *state);

static inline bool in_uprobes_page(const struct uprobe_state *uprobes, unsigned long ip)
{
	return ip == uprobes->trampoline || ip - uprobes->step_slot <= LONGEST_INSTRUCTION;
}

#ifdef CONFIG_UPROBES
static inline bool has_hit_uprobe(void)
{
	return READ_ONCE(current->utask);
}
#else
static inline bool has_hit_uprobe(void)
{
	return false;
}
#endif

#endif
