/* SPDX-License-Identifier: GPL-2.0-only */
/* Harmless system calls that take one known path through the kernel. */
#ifndef TRIGGERS_H
#define TRIGGERS_H

/* The function that observer.bpf.c attaches to, and one below it. */
#define TRACED_FUNCTION "fcntl_getlk"
#define TRACED_CALLEE "posix_test_lock"
#define SMALL_FUNCTION "find_task_by_vpid"

/* Calls TRACED_FUNCTION. */
void test_lock(void);
/* Calls SMALL_FUNCTION. */
void ask_group(void);
/* Passes the tracepoint task:task_rename. */
void rename_task(void);

#endif
