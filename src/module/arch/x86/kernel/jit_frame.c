// SPDX-License-Identifier: GPL-2.0-only
/* Reads the BPF JIT's code around an instruction, to learn what its frame is like there. */
#include <linux/bpf.h>
#include <linux/uaccess.h>

#include <arch/machine.h>
#include <arch/probe_code.h>

/* How far back the prologue of a 32-bit program without a symbol is sought. */
#define MAX_CLASSIC_SIZE (4 * PAGE_SIZE)
#define CHUNK_SIZE 64

static unsigned int lowering_at(unsigned long start)
{
	u8 prologue[JIT_32_PROLOGUE_SIZE];

	if (copy_from_kernel_nofault(prologue, (void *)start, sizeof(prologue)))
		return 0;
	return jit_32_lowering(prologue);
}

/* Each program has pages of its own, after a page that is not mapped. */
static unsigned long find_prologue(unsigned long ip)
{
	u8 bytes[CHUNK_SIZE + JIT_32_PROLOGUE_SIZE];
	unsigned long chunk = ALIGN_DOWN(ip, CHUNK_SIZE);
	int at = ip - chunk;

	for (; ip - chunk < MAX_CLASSIC_SIZE && is_executable(chunk); chunk -= CHUNK_SIZE) {
		size_t size = is_executable(chunk + sizeof(bytes)) ? sizeof(bytes) : CHUNK_SIZE;

		memset(bytes, 0, sizeof(bytes));
		if (copy_from_kernel_nofault(bytes, (void *)chunk, size))
			break;
		for (; at >= 0; at--)
			if (jit_32_lowering(bytes + at))
				return chunk + at;
		at = CHUNK_SIZE - 1;
	}
	return 0;
}

struct jit_frame jit_frame_at(unsigned long ip, const struct bpf_ksym *symbol)
{
	struct jit_frame frame = { SHAPE_UNKNOWN };
	struct code_window code;
	unsigned long start;

	if (!read_kernel_code(&code, ip) || is_jump_thunk(&code))
		return frame;
	if (IS_ENABLED(CONFIG_X86_64))
		return (struct jit_frame){ jit_frame_shape(&code, MODULES_VADDR) };

	start = symbol ? symbol->start : find_prologue(ip);
	frame.lowered_by = start ? lowering_at(start) : 0;
	if (frame.lowered_by)
		frame.shape = jit_32_frame_shape(&code, start);
	return frame;
}
