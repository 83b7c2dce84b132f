/* SPDX-License-Identifier: GPL-2.0-only */
/* Why a user stack ends where it does. */
#ifndef CALLCHAIN_FIX_STACK_END_H
#define CALLCHAIN_FIX_STACK_END_H

struct perf_callchain_entry_ctx;
struct user_walk;

enum stack_end {
	END_LEFT_TO_KERNEL,
	/* At the function that began the thread or the coroutine. */
	END_WHOLE,
	END_MAX_STACK,
	END_TABLE_NOT_READY,
	END_UNREADABLE_STACK,
	END_SCAN_LIMIT,
	END_LOCK_BUSY,
	END_SCAN_BUDGET,
	/* Without a rule. A thread's first function has one too, so the stack may be whole. */
	END_NULL_FRAME_POINTER,
	END_NO_RULE,
	END_COUNT
};

#define END_NAME_SIZE 24
extern const char stack_end_names[END_COUNT][END_NAME_SIZE];

/* After a walk that has not found the stack whole. */
enum stack_end explain_end(const struct user_walk *walk,
			   const struct perf_callchain_entry_ctx *chain);

#endif
