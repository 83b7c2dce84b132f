/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads of the current process. raw_copy_from_user() masks each address against speculation. */
#ifndef CALLCHAIN_FIX_ARM64_USER_MEMORY_H
#define CALLCHAIN_FIX_ARM64_USER_MEMORY_H

#include <linux/uaccess.h>

#include <arch/machine.h>

static inline bool user_reads_begin(void)
{
	pagefault_disable();
	return true;
}

static inline void user_reads_end(void)
{
	pagefault_enable();
}

/* Only a walk reads here. The usual accessors check the buffer, which can take a lock. */
static inline bool read_user(void *to, unsigned long from, size_t size)
{
	const void __user *pointer = (const void __user *)from;

	return access_ok(pointer, size) && !raw_copy_from_user(to, pointer, size);
}

static inline bool read_user_longs(unsigned long *to, unsigned long from, unsigned int count)
{
	return read_user(to, from, count * sizeof(long));
}

static inline bool read_user_word(unsigned long *word, unsigned long from, unsigned int size)
{
	return read_user_longs(word, from, 1);
}

/* No range is checked here. Each read masks its address, and has only the user's rights. */
static __always_inline void user_window_open(void)
{
	bool __maybe_unused is_open = user_access_begin((const void __user *)NULL, 0);
}

static __always_inline void user_window_close(void)
{
	user_access_end();
}

static inline const void __user *window_end(unsigned long address, unsigned long limit)
{
	return (const void __user *)address;
}

#define read_in_window(word, place, size, failed) \
	unsafe_get_user(word, (const unsigned long __user *)(place), failed)

static inline bool is_code_address(unsigned long address, unsigned int word_size)
{
	return address >= PAGE_SIZE && address < TASK_SIZE_MAX &&
	       IS_ALIGNED(address, INSTRUCTION_SIZE);
}

static inline unsigned long user_return_address(unsigned long word)
{
	return ptrauth_strip_user_insn_pac(word);
}

static inline bool kernel_follows(unsigned long record, unsigned long next)
{
	return next > record && IS_ALIGNED(next, record_alignment);
}

#endif
