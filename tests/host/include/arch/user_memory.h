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

static inline void user_window_open(void)
{
}

static inline void user_window_close(void)
{
}

static inline const void *window_end(unsigned long address, unsigned long limit)
{
	return (const void *)address;
}

/* No page of the model goes away after it was found present, so none of these reads fails. */
#define read_in_window(word, place, size, failed) \
	((void)&&failed, read_user_word(&(word), (unsigned long)(place), size))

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
