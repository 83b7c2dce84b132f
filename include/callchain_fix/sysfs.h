/* SPDX-License-Identifier: GPL-2.0-only */
/* The files under /sys/kernel/callchain_fix, and the counters that they show. */
#ifndef CALLCHAIN_FIX_SYSFS_H
#define CALLCHAIN_FIX_SYSFS_H

#include <linux/percpu.h>
#include <asm/local64.h>

#include <callchain_fix/fixups.h>
#include <callchain_fix/stack_end.h>

struct counters {
	unsigned long stacks, compared, mismatched, limited;
	unsigned long repaired[FIXUP_COUNT];
	unsigned long gave_up[FIXUP_COUNT];
	unsigned long ended[END_COUNT];
	local64_t walk_ns;
	/* The walks that go by before one is timed. */
	int until_timed;
};

DECLARE_PER_CPU(struct counters, counters);

int sysfs_files_init(void);
void sysfs_files_exit(void);

#endif
