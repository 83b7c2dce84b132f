/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/hotspot.h for arm64. */
#ifndef CALLCHAIN_FIX_ARM64_HOTSPOT_H
#define CALLCHAIN_FIX_ARM64_HOTSPOT_H

#include <linux/types.h>

#define ENTRY_FRAME_SIZE 0

/* sub x9, sp, #N, lsl 12, which begins a probe of the stack, and sub sp, sp, #N. */
#define CONSTANT_BITS (0xfff << 10)
#define BEGIN_STACK_PROBE 0xd14003e9
#define LOWER_SP 0xd10003ff

/* ptrue p7.b, with which a method that uses SVE begins. */
#define SET_ALL_TRUE 0x2518e3e7

static __always_inline bool begins_probe(u32 insn)
{
	return (insn & ~CONSTANT_BITS) == BEGIN_STACK_PROBE;
}

/*
 * These two are asked about each 16 bytes of code: its first word, and both. A method's first
 * instruction is a no-op, which becomes a jump once the method is invalid.
 */
static __always_inline bool may_begin_method(u64 word)
{
	const u32 second = word >> 32;

	return begins_probe(second) || (second & ~CONSTANT_BITS) == LOWER_SP ||
	       second == SET_ALL_TRUE;
}

static __always_inline bool may_hold_prologue(u64 first, u64 second)
{
	return begins_probe(first) || begins_probe(second) || begins_probe(second >> 32);
}

/* stp x29, x30, [sp, #-16]!; mov x29, sp */
static inline bool begins_stub(u64 word)
{
	return word == 0x910003fda9bf7bfd;
}

static inline bool is_java_call(unsigned long end)
{
	return true;
}

#endif
