// SPDX-License-Identifier: GPL-2.0-only
/* How Go's functions begin their frames on arm64: x30 is at the new sp, and x29 below it. */
#include <linux/string.h>

#include <callchain_fix/pclntab.h>

#define PUSH_LINK(size) (0xf8000ffe | (-(size) & 0x1ff) << 12)	/* str x30, [sp, #-size]! */
#define SAVE_FP 0xf81f83fd					/* stur x29, [sp, #-8] */
/* A large frame is written through x20, before sp moves. */
#define SAVE_RECORD 0xa93ffa9d					/* stp x29, x30, [x20, #-8] */
#define TAKE_SP 0x9100029f					/* mov sp, x20 */

struct go_prologue read_go_prologue(const struct go_code *code, u32 size, unsigned int word_size)
{
	u32 insn[4];

	memcpy(insn, code, sizeof(insn));
	if (insn[0] == SAVE_RECORD && insn[1] == TAKE_SP)
		return (struct go_prologue){ true, true, 0, INSTRUCTION_SIZE };
	if (size <= 256 && insn[1] == PUSH_LINK(size) && insn[2] == SAVE_FP)
		return (struct go_prologue){ true, true, INSTRUCTION_SIZE, 2 * INSTRUCTION_SIZE };
	return (struct go_prologue){};
}
