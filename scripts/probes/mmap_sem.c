// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

const size_t offset = offsetof(struct mm_struct, mmap_sem);
