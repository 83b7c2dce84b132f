/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's reads of a process, which here go to the model in process.c. */
#ifndef HOST_USER_MEMORY_H
#define HOST_USER_MEMORY_H

#include <kernel.h>

bool read_user(void *to, unsigned long from, size_t size);

static inline bool read_user_longs(unsigned long *to, unsigned long from, unsigned int count)
{
	return read_user(to, from, count * sizeof(long));
}

static inline bool read_user_word(unsigned long *word, unsigned long from, unsigned int size)
{
	*word = 0;
	return read_user(word, from, size);
}

static inline bool is_code_address(unsigned long address, unsigned int word_size)
{
	return address >= PAGE_SIZE && address < TASK_SIZE_MAX;
}

static inline unsigned long user_return_address(unsigned long word)
{
	return word;
}

static inline bool kernel_follows(unsigned long record, unsigned long next)
{
	return true;
}

#endif
