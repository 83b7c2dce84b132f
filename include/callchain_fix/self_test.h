/* SPDX-License-Identifier: GPL-2.0-only */
/* The proof, on the running kernel, that a hook fires and that the walk behind it is sound. */
#ifndef CALLCHAIN_FIX_SELF_TEST_H
#define CALLCHAIN_FIX_SELF_TEST_H

#include <linux/sched.h>

#include <callchain_fix/hooks.h>

struct walk_context;

extern struct task_struct *self_test_task;

/* Sleeps. The caller has attached the hook, and runs one test at a time. */
struct refusal self_test(enum hook_id hook);

static inline bool in_self_test(void)
{
	return unlikely(READ_ONCE(self_test_task) == current) && in_task();
}

/* For the wrappers, while in_self_test(). */
void self_test_fired(enum hook_id hook);
void self_test_walk(enum hook_id hook, struct pt_regs *regs, const struct walk_context *outer);

#endif
