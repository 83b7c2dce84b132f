// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads code and stack words for a scan. An address of user code may be any word from the stack,
 * and even a read can harm a device, so the page tables are asked first.
 */
#include <linux/bitops.h>
#include <linux/hash.h>
#include <linux/string.h>

#include <arch/user_memory.h>
#include <callchain_fix/arch.h>

#define LINE_WORDS (CODE_LINE / sizeof(long))
/* For one scan. Only execute-only code is there and cannot be read. */
#define MAX_FAULTS 16

bool is_user_code(struct memory *memory, unsigned long address)
{
	const unsigned long page = address & PAGE_MASK;

	if (!page || (page != memory->code_page && !in_generated_code(memory, page) &&
		      user_page_kind(page) != PAGE_IS_CODE))
		return false;
	memory->code_page = page;
	return true;
}

bool fetch_user_longs(struct memory *memory, unsigned long address, unsigned long *words,
		      unsigned int count)
{
	if (read_user_longs(words, address, count))
		return true;
	memory->faults++;
	return false;
}

bool read_code(struct memory *memory, unsigned long address, unsigned long *words,
	       unsigned int count)
{
	return is_user_code(memory, address) &&
	       is_user_code(memory, address + count * sizeof(long) - 1) &&
	       fetch_user_longs(memory, address, words, count);
}

static __always_inline bool read_line(struct memory *memory, unsigned long *words,
				      unsigned long line)
{
	if ((line & PAGE_MASK) != memory->absent_page && memory->faults < MAX_FAULTS &&
	    is_user_code(memory, line)) {
		if (read_user_longs(words, line, LINE_WORDS))
			return true;
		memory->faults++;
	}
	memory->absent_page = line & PAGE_MASK;
	return false;
}

/* Each round can be undone, so a change of one word always changes the hash. */
static __always_inline u64 hash_line(u64 hash, const unsigned long *words)
{
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < LINE_WORDS; i++)
		hash = rol64((hash ^ words[i]) * GOLDEN_RATIO_64, 29);
	return hash;
}

bool lines_have_hash(struct memory *memory, unsigned long ip, const s32 *lines, unsigned int count,
		     u64 hash)
{
	unsigned long words[LINE_WORDS];
	u64 found = 0;

	while (count--) {
		if (!read_line(memory, words, (ip / CODE_LINE + *lines++) * CODE_LINE))
			return false;
		found = hash_line(found, words);
	}
	return found == hash;
}

/* The hash is of the window itself: a second read could give other bytes than were decoded. */
static void extend_window(struct memory *memory)
{
	const unsigned long line = memory->start + memory->size;
	struct evidence *evidence = &memory->evidence;
	void *bytes = memory->window + memory->size;

	if (!read_line(memory, bytes, line))
		return;
	memory->size += CODE_LINE;
	if (evidence->lines && evidence->count++ < evidence->room) {
		evidence->lines[evidence->count - 1] = line / CODE_LINE - evidence->ip / CODE_LINE;
		evidence->hash = hash_line(evidence->hash, bytes);
	}
	if (memory->hidden_instruction && memory->uncovered - line <= CODE_LINE - BREAKPOINT_SIZE)
		memcpy(bytes + (memory->uncovered - line), &memory->hidden_instruction,
		       BREAKPOINT_SIZE);
}

static noinline void move_window(struct memory *memory, unsigned long ip)
{
	const unsigned long line = ip & -CODE_LINE;

	if (ip - memory->start >= memory->size) {
		memory->start = line;
		memory->size = 0;
		extend_window(memory);
	} else if (line != memory->start) {
		memcpy(memory->window, memory->window + CODE_LINE, CODE_LINE);
		memory->start = line;
		memory->size = CODE_LINE;
	}
	if (memory->size && ip - line > CODE_LINE - LONGEST_INSTRUCTION)
		extend_window(memory);
}

unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	if (memory->kernel_frame)
		return fetch_kernel_code(memory, ip, bytes);
	if (!memory->size || ip - memory->start > memory->size - LONGEST_INSTRUCTION)
		move_window(memory, ip);
	*bytes = memory->window + (ip - memory->start);
	return memory->size ? memory->size - (ip - memory->start) : 0;
}

bool has_code(struct memory *memory, unsigned long ip)
{
	const u8 *bytes;

	return fetch_code(memory, ip, &bytes);
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word)
{
	/* No kernel frame is as large as the guard page that follows its stack. */
	if (memory->kernel_frame)
		return address - memory->kernel_frame <= PAGE_SIZE - sizeof(long) &&
		       !copy_from_kernel_nofault(word, (void *)address, sizeof(*word));
	if (read_user_word(word, address, memory->word_size))
		return true;
	memory->faults++;
	return false;
}
