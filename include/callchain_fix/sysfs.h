/* SPDX-License-Identifier: GPL-2.0-only */
/* The files under /sys/kernel/callchain_fix, and the counters that they show. */
#ifndef CALLCHAIN_FIX_SYSFS_H
#define CALLCHAIN_FIX_SYSFS_H

#include <linux/percpu.h>

#include <callchain_fix/fixups.h>

struct counters {
	unsigned long stacks, compared, mismatched, limited;
	unsigned long repaired[FIXUP_COUNT];
	unsigned long gave_up[FIXUP_COUNT];
};

DECLARE_PER_CPU(struct counters, counters);

int sysfs_files_init(void);
void sysfs_files_exit(void);

#endif
