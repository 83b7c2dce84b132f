/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads of the current process. The kernel's walk has a fence against speculation before each read.
 * Here each address is clamped instead, so none can reach the kernel's memory even by speculation.
 */
#ifndef CALLCHAIN_FIX_X86_USER_MEMORY_H
#define CALLCHAIN_FIX_X86_USER_MEMORY_H

#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include <callchain_fix/symbols.h>

/* A 32-bit process has no page above this, even under a 64-bit kernel. */
#define END_OF_32_BITS 0xffffe000UL

static __always_inline bool user_pointer(const void __user **pointer, unsigned long address,
					 size_t size)
{
	unsigned long end = TASK_SIZE_MAX - size + 1;

	/* The clamp of 5.10 does not assemble with a constant this large. */
	OPTIMIZER_HIDE_VAR(end);
	address = untagged_addr(address);
	if (unlikely(address >= end))
		return false;
	*pointer = (const void __user *)array_index_nospec(address, end);
	return true;
}

/* On x86-64 the page at @limit, TASK_SIZE_MAX, is never mapped, so reads from here on fault. */
static __always_inline const void __user *clamp_to_guard_page(unsigned long address,
							      unsigned long limit)
{
	asm("cmp %1, %0; cmovae %1, %0" : "+r"(address) : "rm"(limit) : "cc");
	return (const void __user *)address;
}

static inline bool read_user(void *to, unsigned long from, size_t size)
{
	const void __user *pointer;

	return user_pointer(&pointer, from, size) &&
	       !static_call(stock_copy_from_user)(to, pointer, size);
}

/* An NMI may find another process's memory loaded. Nothing below the walk can switch it later. */
static __always_inline bool user_reads_begin(void)
{
	if (!UACCESS_OKAY())
		return false;
	pagefault_disable();
	return true;
}

static __always_inline void user_reads_end(void)
{
	pagefault_enable();
}

static __always_inline bool read_user_longs(unsigned long *to, unsigned long from,
					    unsigned int count)
{
	const void __user *pointer;
	unsigned int i;

	if (!user_pointer(&pointer, from, count * sizeof(long)))
		return false;
	__uaccess_begin();
#pragma GCC unroll 8
	for (i = 0; i < count; i++)
		unsafe_get_user(to[i], (const unsigned long __user *)pointer + i, absent);
	user_access_end();
	return true;
absent:
	user_access_end();
	return false;
}

static __always_inline bool read_user_word(unsigned long *word, unsigned long from,
					   unsigned int size)
{
	const void __user *pointer;
	u32 narrow;

	if (size == sizeof(long))
		return read_user_longs(word, from, 1);
	if (!user_pointer(&pointer, from, sizeof(narrow)))
		return false;
	__uaccess_begin();
	unsafe_get_user(narrow, (const u32 __user *)pointer, absent);
	user_access_end();
	*word = narrow;
	return true;
absent:
	user_access_end();
	return false;
}

static __always_inline void user_window_open(void)
{
	__uaccess_begin();
}

static __always_inline void user_window_close(void)
{
	user_access_end();
}

/*
 * Half a page below the result may be read. If @address is not the user's, that faults: in the
 * guard page, or on i386 in the last page. @limit is TASK_SIZE_MAX, which may be no constant.
 */
static __always_inline const void __user *window_end(unsigned long address, unsigned long limit)
{
	if (IS_ENABLED(CONFIG_X86_32))
		return (const void __user *)array_index_nospec(address, limit);
	return clamp_to_guard_page(address, limit + PAGE_SIZE);
}

#define read_in_window(word, place, size, failed) do {					\
	if ((size) == sizeof(long))							\
		unsafe_get_user(word, (const unsigned long __user *)(place), failed);	\
	else										\
		unsafe_get_user(word, (const u32 __user *)(place), failed);		\
} while (0)

static __always_inline bool is_code_address(unsigned long address, unsigned int word_size)
{
	const unsigned long end = word_size == sizeof(long) ? TASK_SIZE_MAX : END_OF_32_BITS;

	return address - PAGE_SIZE < end - PAGE_SIZE;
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
