/* SPDX-License-Identifier: GPL-2.0-only */
/* The files under /sys/kernel/callchain_fix. */
#ifndef CALLCHAIN_FIX_SYSFS_H
#define CALLCHAIN_FIX_SYSFS_H

int sysfs_files_init(void);
void sysfs_files_exit(void);

#endif
