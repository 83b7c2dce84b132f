// SPDX-License-Identifier: GPL-2.0-only
/* Reads the kernel's code for a scan, and an instruction as it was before a kprobe replaced it. */
#include <linux/kprobes.h>
#include <asm/debug-monitors.h>

#include <arch/instruction.h>
#include <arch/machine.h>

/*
 * Even a read can harm a device, so the kernel is read only where it has code. Classic BPF is
 * unknown to it, but lies in the page of an instruction that was running, or in the next.
 */
static bool may_read(const struct memory *memory, unsigned long ip)
{
	return is_known_text(ip) || !memory->size ||
	       ip - (memory->start & PAGE_MASK) < 2 * PAGE_SIZE;
}

unsigned int fetch_kernel_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	/* A window that is aligned crosses no page, and often holds the instruction before too. */
	unsigned long start = ALIGN_DOWN(ip, CODE_LINE);

	if (!memory->size || start != memory->start) {
		u8 window[CODE_LINE];

		if (!may_read(memory, ip) ||
		    copy_from_kernel_nofault(window, (void *)start, sizeof(window)))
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

	if (!IS_ALIGNED(ip, INSTRUCTION_SIZE) || !fetch_code(memory, ip, &bytes))
		return 0;
	memcpy(&word, bytes, sizeof(word));
	if (!memory->kernel_frame || le32_to_cpu(word) != BRK64_OPCODE_KPROBES)
		return le32_to_cpu(word);
	probe = static_call(call_get_kprobe)((void *)ip);
	return probe ? le32_to_cpu((__force __le32)probe->opcode) : 0;
}
