/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what a uretprobe took out of a stack slot. Also compiles on the host. */
#ifndef CALLCHAIN_FIX_RETURN_SLOTS_H
#define CALLCHAIN_FIX_RETURN_SLOTS_H

#include <linux/types.h>

struct return_instance;

/* A checked view of a task's pending uretprobes. All zero is an empty one. */
struct return_slots {
	const struct return_instance *newest;
	unsigned int count;
	/* The slots ascend, so a search goes on where the last one ended. */
	const struct return_instance *resume;
	unsigned int resume_index;
	unsigned long resume_slot;
};

/* @head and @depth are the task's, @ip is its user address. A bad list gives an empty view. */
void return_slots_open(struct return_slots *slots, const struct return_instance *head,
		       unsigned int depth, unsigned long ip);
/* The return address that was in @slot, or 0. */
unsigned long return_slots_find(struct return_slots *slots, unsigned long slot);
/* Moves @slot up to the next one that has a return address, and gives that, or 0. */
unsigned long return_slots_next(struct return_slots *slots, unsigned long *slot);

#endif
