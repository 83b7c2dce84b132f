// SPDX-License-Identifier: GPL-2.0-only
/*
 * The code that the tests put in odd places. It needs no relocation, so any mapping of it runs.
 * Each function begins a page, so builds with other frames have the same size and layout.
 */
#include "walk.h"

#ifndef WORDS
#define WORDS 3
#endif
#ifndef MIDDLE_SECTION
#define MIDDLE_SECTION ".text"
#endif
#define OWN_PAGE __attribute__((noipa, aligned(4096)))

static OWN_PAGE void inner(struct walk *walk)
{
	PAD(walk, WORDS);
	ENTER(walk);
	walk->bottom(walk);
	LEAVE(walk);
}

static OWN_PAGE __attribute__((section(MIDDLE_SECTION))) void middle(struct walk *walk)
{
	PAD(walk, 2 * WORDS);
	ENTER(walk);
#ifdef LIE
	/* From here on, the CFI takes a decoy for the return address. */
	asm volatile(".cfi_adjust_cfa_offset -32");
#endif
	inner(walk);
#ifdef LIE
	asm volatile(".cfi_adjust_cfa_offset 32");
#endif
	LEAVE(walk);
}

OWN_PAGE void chain(struct walk *walk)
{
	PAD(walk, 3 * WORDS);
	middle(walk);
	asm volatile("" ::: "memory");
}

#ifdef ROWS
/* Text that never runs, to make the table large. */
asm(".pushsection .text\n"
".rept " ROWS " / 100\n"
"	.cfi_startproc\n"
"	.rept 50\n"
"	.skip 16; .cfi_adjust_cfa_offset 16\n"
"	.skip 16; .cfi_adjust_cfa_offset -16\n"
"	.endr\n"
"	.skip 16\n"
"	.cfi_endproc\n"
".endr\n"
".popsection");
#endif
