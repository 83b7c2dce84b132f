/* SPDX-License-Identifier: GPL-2.0-only */
/* What one instruction does to the general registers, the stack and the flow of control. */
#ifndef CALLCHAIN_FIX_INSTRUCTION_H
#define CALLCHAIN_FIX_INSTRUCTION_H

#include <linux/types.h>

#include <arch/registers.h>
#include <callchain_fix/memory.h>

enum operand_kind { OPERAND_UNKNOWN, OPERAND_SUM, OPERAND_MEMORY };

/* The sum is @base + (@index << @scale) + @displacement. */
struct operand {
	enum operand_kind kind : 8;
	u8 base, index, scale;
	s32 displacement;
};

/* Each moves whole words. An instruction that moves less is OP_OTHER. */
enum operation {
	OP_OTHER,
	OP_MOVE,	/* @reg = @operand */
	OP_STORE,	/* @operand = @reg */
	OP_PUSH,	/* @operand */
	OP_POP,		/* to @reg */
	OP_LEAVE,
	OP_CALL,	/* to @operand, as are the next two */
	OP_JUMP,
	OP_BRANCH,
	OP_RETURN,	/* and drop @operand.displacement bytes */
	OP_TRAP,
};

struct instruction {
	enum operation op : 8;
	u8 length;
	u8 reg;
	/* With OP_OTHER: a small number that is added to the word at @operand. */
	s8 added;
	/* Mask of the registers that it may change, besides what @op says. */
	u16 clobbers;
	struct operand operand;
};

/* Returns false for an instruction that is unknown or longer than @size. */
bool decode_instruction(struct instruction *insn, const u8 *bytes, unsigned int size,
			unsigned int word_size);
/* Whether the @call that ends at @end stays in its function, and never returns. */
bool only_pushes(struct memory *memory, const struct instruction *call, unsigned long end);

#endif
