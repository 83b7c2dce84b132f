/* SPDX-License-Identifier: GPL-2.0-only */
/* The current process's mmap lock, as a CPU's outermost walk may take it in any context. */
#ifndef CALLCHAIN_FIX_VMA_LOCK_H
#define CALLCHAIN_FIX_VMA_LOCK_H

#include <linux/types.h>

bool try_lock_vmas(void);
void unlock_vmas(void);
unsigned long failed_vma_locks(void);

void vma_locks_start(void);
void vma_locks_exit(void);

#endif
