/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory in which each CPU's walks work. */
#ifndef CALLCHAIN_FIX_WORKSPACE_H
#define CALLCHAIN_FIX_WORKSPACE_H

#include <linux/percpu.h>

#include <callchain_fix/user_walk.h>

/* Task, softirq, interrupt and NMI. */
#define NESTED_WALKS 4

struct workspace {
	struct scan scan;
	struct user_walk user;
};

/* One for each nested walk. */
DECLARE_PER_CPU(struct workspace *, workspaces);

int workspaces_init(void);
/* These add what frameless and unwind_tables need. Only workspaces_exit() gives that back. */
int workspaces_add_searches(void);
int workspaces_add_table_caches(void);
void workspaces_exit(void);

#endif
