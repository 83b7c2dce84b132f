/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what a uretprobe took out of a stack slot. */
#ifndef CALLCHAIN_FIX_RETURN_SLOTS_H
#define CALLCHAIN_FIX_RETURN_SLOTS_H

#include <linux/types.h>

/* The kernel sets no more uretprobes in a task. */
#define MAX_PENDING_RETURNS 64
/* Of reading one. */
#define PENDING_RETURN_WORK 3

struct return_instance;

/* A checked copy of a task's pending uretprobes: those from @first up to @end, by rising slot. */
struct return_slots {
	unsigned int first, end;
	struct pending_return { unsigned long slot, address; } pending[MAX_PENDING_RETURNS];
};

/* @head and @depth are the task's, @ip is its user address. A bad list gives an empty copy. */
void return_slots_open(struct return_slots *slots, const struct return_instance *head,
		       unsigned int depth, unsigned long ip);
/* The return address that was in @slot, or 0. */
unsigned long return_slots_find(const struct return_slots *slots, unsigned long slot);
/* Moves @slot up to the next one that has a return address, and gives that, or 0. */
unsigned long return_slots_next(const struct return_slots *slots, unsigned long *slot);

#endif
