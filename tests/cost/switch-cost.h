/* SPDX-License-Identifier: GPL-2.0-only */
/* What switch-cost's BPF program leaves for it. */
#ifndef SWITCH_COST_H
#define SWITCH_COST_H

#include <linux/types.h>

#define SKIPPED_SWITCHES 1000
#define COUNTED_SWITCHES 2000
#define STACK_DEPTH 127

struct switches {
	__u64 seen;
	struct {
		__s64 cost;
		/* Of the kernel stack and the user stack. */
		__s32 ids[2];
	} log[SKIPPED_SWITCHES + COUNTED_SWITCHES];
};

#endif
