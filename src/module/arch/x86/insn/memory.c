// SPDX-License-Identifier: GPL-2.0-only
/* Reads code and stack words for a scan, from the kernel or from the current process. */
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include <arch/registers.h>
#include <callchain_fix/machine.h>
#include <callchain_fix/memory.h>
#include <arch/probe_code.h>

/* For one scan. A failed read costs a page fault. */
#define MAX_FAULTS 16

static bool read_bytes(const struct memory *memory, void *to, unsigned long from, size_t size)
{
	if (memory->kernel_frame)
		return !copy_from_kernel_nofault(to, (void *)from, size);
	return read_user(to, from, size);
}

static void fill_window(struct memory *memory, unsigned long ip)
{
	unsigned int in_page = PAGE_SIZE - offset_in_page(ip);

	memory->start = ip;
	memory->size = 0;
	memory->evidence.span = NULL;
	/* Even a read can harm a device, so the kernel is read only where it has code. */
	if (memory->kernel_frame && !is_known_text(ip))
		return;
	if (memory->faults == MAX_FAULTS || (ip & PAGE_MASK) == memory->absent_page)
		return;
	if (read_bytes(memory, memory->window, ip, sizeof(memory->window))) {
		memory->size = sizeof(memory->window);
	} else {
		memory->faults++;
		if (in_page < sizeof(memory->window) &&
		    read_bytes(memory, memory->window, ip, in_page))
			memory->size = in_page;
		else
			memory->absent_page = ip & PAGE_MASK;
	}
	if (memory->uncovered && memory->uncovered - ip < memory->size)
		memory->window[memory->uncovered - ip] = memory->original;
}

/* Takes the words from the window itself: a second read could give others than were decoded. */
static void keep_evidence(struct memory *memory, unsigned int offset)
{
	unsigned int words = DIV_ROUND_UP(offset + LONGEST_INSTRUCTION, sizeof(long));
	struct evidence *kept = &memory->evidence;

	/* An absent page may come, and the start's breakpoint is at times uncovered. */
	if (words * sizeof(long) > memory->size || kept->end - kept->next < words + 2 ||
	    (memory->start == kept->ip && memory->window[0] == INT3_INSN_OPCODE)) {
		kept->next = NULL;
		return;
	}
	if (!kept->span) {
		kept->span = kept->next;
		*kept->next++ = memory->start;
		*kept->next++ = 0;
	}
	for (; kept->span[1] < words; kept->span[1]++)
		memcpy(kept->next++, memory->window + kept->span[1] * sizeof(long), sizeof(long));
}

unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	unsigned long offset = ip - memory->start;

	if (offset >= memory->size || memory->size - offset < LONGEST_INSTRUCTION ||
	    (memory->kernel_frame && may_be_patched(ip, memory->window[offset]))) {
		fill_window(memory, ip);
		offset = 0;
		if (memory->kernel_frame && memory->size >= PATCH_SIZE)
			undo_patch(ip, memory->window, memory->in_stub);
	}
	if (memory->evidence.next)
		keep_evidence(memory, offset);
	*bytes = memory->window + offset;
	return memory->size - offset;
}

bool fetch_word(const struct memory *memory, unsigned long address, unsigned long *word)
{
	/* No kernel frame is as large as the guard page that follows its stack. */
	if (memory->kernel_frame && address - memory->kernel_frame > PAGE_SIZE - sizeof(long))
		return false;
	*word = 0;
	return read_bytes(memory, word, address, memory->word_size);
}
