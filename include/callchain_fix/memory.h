/* SPDX-License-Identifier: GPL-2.0-only */
/* The code and the stack that a scan reads. Host tests bring their own two functions. */
#ifndef CALLCHAIN_FIX_MEMORY_H
#define CALLCHAIN_FIX_MEMORY_H

#include <linux/types.h>

/*
 * The code that a scan has fetched, as spans: an address, a number of words, and those words.
 * @next is NULL if none is kept, or if the scan has depended on anything else.
 */
struct evidence {
	unsigned long *next, *first, *end, *span;
	/* Where the scan starts. */
	unsigned long ip;
};

struct memory {
	unsigned int word_size;
	/* For the kernel, the lowest address of the frame whose words may be read. 0 for a user. */
	unsigned long kernel_frame;
	/* Whether it is a kernel's stub, which may return by a jump. */
	bool in_stub;
	/* On x86: the address of a breakpoint, or 0, and the byte that is read in its place. */
	unsigned long uncovered;
	u8 original;
	/* On x86: how many reads of code have failed, and a page that need not be tried again. */
	u8 faults;
	unsigned long absent_page;
	/* The code that was fetched last. */
	unsigned long start;
	unsigned int size;
	u8 window[64];
	struct evidence evidence;
};

static inline void memory_open(struct memory *memory, unsigned int word_size,
			       unsigned long kernel_frame)
{
	memory->word_size = word_size;
	memory->kernel_frame = kernel_frame;
	memory->in_stub = false;
	memory->uncovered = 0;
	memory->faults = 0;
	memory->absent_page = 0;
	memory->size = 0;
	memory->evidence.next = NULL;
	memory->evidence.first = NULL;
}

/* What follows rests on nothing that was fetched before. */
static inline void restart_evidence(struct memory *memory)
{
	memory->evidence.next = memory->evidence.first;
	memory->evidence.span = NULL;
}

/* The bytes at @ip, valid until the next fetch. Returns their number, which may be 0. */
unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes);
bool fetch_word(const struct memory *memory, unsigned long address, unsigned long *word);

#endif
