/* SPDX-License-Identifier: GPL-2.0-only */
/* step-oracle steps a program from its first breakpoint to its second. */
#ifdef __aarch64__
#define STOP() asm volatile("brk 0")
#else
#define STOP() asm volatile("int3")
#endif
