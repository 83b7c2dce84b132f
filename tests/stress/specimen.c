// SPDX-License-Identifier: GPL-2.0-only
/* It keeps frame pointers, so that only a rule from its unwind data can lead a walk to the bait. */
#include "specimen.h"

#define WORDS 24

#define FUNCTION(name, call) \
__attribute__((noipa)) void name(void (*visit)(void), unsigned long bait) \
{ \
	volatile unsigned long words[WORDS] __attribute__((unused)); \
\
	asm volatile(".rept %c0\n.cfi_escape %c1, 0\n.endr" \
		     : : "i"(FILLER_SIZE / 2), "i"(FILLER)); \
	for (int i = 0; i < WORDS; i++) \
		words[i] = i % 4 ? bait : (unsigned long)__builtin_return_address(0); \
	call; \
	asm volatile("" ::: "memory"); \
}

static FUNCTION(inner, visit())
static FUNCTION(outer, inner(visit, bait))
FUNCTION(specimen, outer(visit, bait))
