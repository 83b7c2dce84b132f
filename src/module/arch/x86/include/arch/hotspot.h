/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/hotspot.h for x86-64. */
#ifndef CALLCHAIN_FIX_X86_HOTSPOT_H
#define CALLCHAIN_FIX_X86_HOTSPOT_H

#include <linux/types.h>

#define ENTRY_FRAME_SIZE 8

/* The first three bytes of `mov %eax,-N(%rsp)`, which probes the stack, and of `sub $N,%rsp`. */
#define STACK_PROBE 0x248489
#define LONG_SUBTRACTION 0xec8148
#define EACH_BYTE 0x0101010101010101ULL

/* These two are asked about each 16 bytes of code: its first word, and both. */
static __always_inline bool may_begin_method(u64 word)
{
	const u32 start = word << 8;

	return start == STACK_PROBE << 8 || start == (u32)LONG_SUBTRACTION << 8;
}

/* Whether any byte is `push %rbp`. */
static __always_inline bool may_hold_prologue(u64 first, u64 second)
{
	first ^= 0x55 * EACH_BYTE;
	second ^= 0x55 * EACH_BYTE;
	return (((first - EACH_BYTE) & ~first) | ((second - EACH_BYTE) & ~second)) &
	       0x80 * EACH_BYTE;
}

/* push %rbp; mov %rsp,%rbp */
static inline bool begins_stub(u64 word)
{
	return (u32)word == 0xec8b4855;
}

/* The JVM aligns the calls that it may have to patch. */
static inline bool is_java_call(unsigned long end)
{
	return !(end % 4);
}

#endif
