/* SPDX-License-Identifier: GPL-2.0-only */
/* The code and the stack that a scan reads, in the kernel or in the current process. */
#ifndef CALLCHAIN_FIX_MEMORY_H
#define CALLCHAIN_FIX_MEMORY_H

#include <linux/types.h>

/* User code is read in aligned lines, which cross no page. */
#define CODE_LINE 64

/* What the page tables say of a user address. */
enum page_kind { PAGE_IS_ABSENT, PAGE_IS_DEVICE, PAGE_IS_DATA, PAGE_IS_CODE };

/* The lines of code that a scan has fetched, as far as @lines has @room, and their hash. */
struct evidence {
	/* NULL if none is kept. */
	s32 *lines;
	unsigned int count, room;
	unsigned long ip;
	u64 hash;
};

struct memory {
	unsigned int word_size;
	unsigned long word_mask;
	/* Reads that have failed, each at the cost of a page fault. */
	unsigned int faults;
	/* For the kernel, the lowest address of the frame whose words may be read. 0 for a user. */
	unsigned long kernel_frame;
	/* Whether it is a kernel's stub, which may return by a jump. */
	bool in_stub;
	/* What is read in place of the breakpoint at @uncovered, unless it is 0. */
	u32 hidden_instruction;
	unsigned long uncovered;
	/* The user pages that were last found to hold code, and to have none that can be read. */
	unsigned long code_page, absent_page;
	/* The executable VMA without a file that was last met. No page of it can be a device. */
	unsigned long generated_start, generated_size;
	struct evidence evidence;
	/* The code that was fetched last. */
	unsigned long start;
	unsigned int size;
	u8 window[2 * CODE_LINE] __aligned(sizeof(long));
};

static inline void memory_open(struct memory *memory, unsigned int word_size,
			       unsigned long kernel_frame)
{
	memory->word_size = word_size;
	memory->word_mask = word_size == sizeof(long) ? ~0UL : ~0U;
	memory->faults = 0;
	memory->kernel_frame = kernel_frame;
	memory->in_stub = false;
	memory->hidden_instruction = 0;
	memory->code_page = 0;
	memory->absent_page = 0;
	memory->generated_size = 0;
	memory->evidence.lines = NULL;
	memory->size = 0;
}

static inline bool in_generated_code(const struct memory *memory, unsigned long address)
{
	return address - memory->generated_start < memory->generated_size;
}

/* What follows rests on nothing that was fetched before. */
static inline void restart_evidence(struct memory *memory)
{
	memory->evidence.count = 0;
	memory->evidence.hash = 0;
	memory->size = 0;
}

static inline void uncover_instruction(struct memory *memory, unsigned long ip, u32 hidden)
{
	memory->uncovered = ip;
	memory->hidden_instruction = hidden;
	memory->size = 0;
}

#define begins_with(code, literal) (!__builtin_memcmp(code, literal, sizeof(literal) - 1))

/* The bytes at @ip, valid until the next fetch. Returns their number, which may be 0. */
unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes);
bool has_code(struct memory *memory, unsigned long ip);
bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word);
/* The caller has made sure that @address is no device's. */
bool fetch_user_longs(struct memory *memory, unsigned long address, unsigned long *words,
		      unsigned int count);
/* Whether the page of the user's @address is executable and no device, and most likely present. */
bool is_user_code(struct memory *memory, unsigned long address);
/* Reads @count words of the user's code, which need not be aligned. */
bool read_code(struct memory *memory, unsigned long address, unsigned long *words,
	       unsigned int count);
bool lines_have_hash(struct memory *memory, unsigned long ip, const s32 *lines, unsigned int count,
		     u64 hash);

#endif
