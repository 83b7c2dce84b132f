/* SPDX-License-Identifier: GPL-2.0-only */
/* BPF's own longs and pointers have 64 bits, whatever the kernel's have. */
#ifndef KERNEL_WORD_H
#define KERNEL_WORD_H

#include <linux/types.h>

/* The indexes are places in struct pt_regs. */
#if defined(FOR_aarch64)
typedef __u64 kernel_word_t;
#define LINK_INDEX 30
#elif defined(FOR_x86_64)
typedef __u64 kernel_word_t;
#define SP_INDEX 19
#else
typedef __u32 kernel_word_t;
#define SP_INDEX 15
#endif

#endif
