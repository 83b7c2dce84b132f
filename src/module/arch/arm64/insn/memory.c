// SPDX-License-Identifier: GPL-2.0-only
/* Reads code and stack words for a scan, from the kernel or from the current process. */
#include <linux/kprobes.h>
#include <asm/debug-monitors.h>

#include <arch/instruction.h>
#include <callchain_fix/machine.h>

static bool read_bytes(const struct memory *memory, void *to, unsigned long from, size_t size)
{
	if (memory->kernel_frame)
		return !copy_from_kernel_nofault(to, (void *)from, size);
	return read_user(to, from, size);
}

/*
 * Even a read can harm a device, so the kernel is read only where it has code. Classic BPF is
 * unknown to it, but lies in the page of an instruction that was running, or in the next.
 */
static bool may_read(const struct memory *memory, unsigned long ip)
{
	return !memory->kernel_frame || is_known_text(ip) || !memory->size ||
	       ip - (memory->start & PAGE_MASK) < 2 * PAGE_SIZE;
}

unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	/* A window that is aligned crosses no page, and often holds the instruction before too. */
	unsigned long start = ALIGN_DOWN(ip, sizeof(memory->window));

	if (!IS_ALIGNED(ip, INSTRUCTION_SIZE))
		return 0;
	if (!memory->size || start != memory->start) {
		u8 window[sizeof(memory->window)];

		if (!may_read(memory, ip) || !read_bytes(memory, window, start, sizeof(window)))
			return 0;
		memcpy(memory->window, window, sizeof(window));
		memory->start = start;
		memory->size = sizeof(window);
	}
	*bytes = memory->window + (ip - start);
	return memory->size - (ip - start);
}

u32 fetch_instruction(struct memory *memory, unsigned long ip)
{
	const struct kprobe *probe;
	const u8 *bytes;
	__le32 word;

	if (!fetch_code(memory, ip, &bytes))
		return 0;
	memcpy(&word, bytes, sizeof(word));
	if (!memory->kernel_frame || le32_to_cpu(word) != BRK64_OPCODE_KPROBES)
		return le32_to_cpu(word);
	probe = static_call(call_get_kprobe)((void *)ip);
	return probe ? le32_to_cpu((__force __le32)probe->opcode) : 0;
}

bool fetch_word(const struct memory *memory, unsigned long address, unsigned long *word)
{
	/* No kernel frame is as large as the guard page that follows its stack. */
	if (memory->kernel_frame && address - memory->kernel_frame > PAGE_SIZE - sizeof(long))
		return false;
	return read_bytes(memory, word, address, sizeof(*word));
}
