// SPDX-License-Identifier: GPL-2.0-only
/* Reads the kernel's code for a scan, as it was before tracers patched it. */
#include <linux/uaccess.h>

#include <arch/machine.h>
#include <arch/probe_code.h>

static void fill_window(struct memory *memory, unsigned long ip)
{
	unsigned int in_page = PAGE_SIZE - offset_in_page(ip);

	memory->start = ip;
	memory->size = 0;
	/* Even a read can harm a device, so the kernel is read only where it has code. */
	if (!is_known_text(ip))
		return;
	if (!copy_from_kernel_nofault(memory->window, (void *)ip, CODE_LINE))
		memory->size = CODE_LINE;
	else if (in_page < CODE_LINE &&
		 !copy_from_kernel_nofault(memory->window, (void *)ip, in_page))
		memory->size = in_page;
	if (memory->size >= PATCH_SIZE)
		undo_patch(ip, memory->window, memory->in_stub);
}

unsigned int fetch_kernel_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	unsigned long offset = ip - memory->start;

	if (offset >= memory->size || memory->size - offset < LONGEST_INSTRUCTION ||
	    may_be_patched(ip, memory->window[offset])) {
		fill_window(memory, ip);
		offset = 0;
	}
	*bytes = memory->window + offset;
	return memory->size - offset;
}
