// SPDX-License-Identifier: GPL-2.0-only
/* How Go's functions begin their frames on x86. */
#include <linux/string.h>

#include <callchain_fix/pclntab.h>

#define PUSH_FP 0x55
#define SET_FP "\x48\x89\xe5"

/* The assembler subtracts 128 by adding -128, which is shorter. */
static bool ends_with_subtraction(const struct go_code *code, u32 size)
{
	const u8 *end = code->before + sizeof(code->before);
	const u8 by_byte[] = { 0x83, size == 128 ? 0xc4 : 0xec, size };
	const u8 by_word[] = { 0x81, 0xec, size, size >> 8, size >> 16, size >> 24 };

	return (size <= 128 && !memcmp(end - sizeof(by_byte), by_byte, sizeof(by_byte))) ||
	       !memcmp(end - sizeof(by_word), by_word, sizeof(by_word));
}

/* The size of `mov %rbp,offset(%rsp)`, if @code is that, or 0. */
static unsigned int size_of_store(const u8 *code, u32 offset)
{
	const u8 mode = !offset ? 0x2c : offset < 128 ? 0x6c : 0xac;
	const u8 store[] = {
		0x48, 0x89, mode, 0x24, offset, offset >> 8, offset >> 16, offset >> 24
	};
	const unsigned int size = !offset ? 4 : offset < 128 ? 5 : 8;

	return memcmp(code, store, size) ? 0 : size;
}

struct go_prologue read_go_prologue(const struct go_code *code, u32 size, unsigned int word_size)
{
	unsigned int store_size;

	if (word_size == sizeof(u64) && size == word_size &&
	    code->before[sizeof(code->before) - 1] == PUSH_FP &&
	    !memcmp(code->after, SET_FP, sizeof(SET_FP) - 1))
		return (struct go_prologue){ true, true, 0, sizeof(SET_FP) - 1 };
	if (!ends_with_subtraction(code, size))
		return (struct go_prologue){};
	/* Before Go 1.21 a store follows, and a load of its address that is as long. */
	store_size = word_size == sizeof(u64) ? size_of_store(code->after, size - word_size) : 0;
	return (struct go_prologue){ true, store_size, store_size, 2 * store_size };
}
