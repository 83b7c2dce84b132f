/* SPDX-License-Identifier: GPL-2.0-only */
/* The code and the stack that a scan reads. Host tests bring their own two functions. */
#ifndef CALLCHAIN_FIX_MEMORY_H
#define CALLCHAIN_FIX_MEMORY_H

#include <linux/types.h>

struct memory {
	unsigned int word_size;
	/* For the kernel, the lowest address of the frame whose words may be read. 0 for a user. */
	unsigned long kernel_frame;
	/* The code that was fetched last. */
	unsigned long start;
	unsigned int size;
	u8 window[64];
};

static inline void memory_open(struct memory *memory, unsigned int word_size,
			       unsigned long kernel_frame)
{
	memory->word_size = word_size;
	memory->kernel_frame = kernel_frame;
	memory->size = 0;
}

/* The bytes at @ip, valid until the next fetch. Returns their number, which may be 0. */
unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes);
bool fetch_word(const struct memory *memory, unsigned long address, unsigned long *word);

#endif
