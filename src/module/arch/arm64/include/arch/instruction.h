/* SPDX-License-Identifier: GPL-2.0-only */
/* What one A64 instruction does to the general registers and the flow of control. */
#ifndef CALLCHAIN_FIX_ARM64_INSTRUCTION_H
#define CALLCHAIN_FIX_ARM64_INSTRUCTION_H

#include <linux/types.h>

#include <arch/registers.h>
#include <callchain_fix/memory.h>

#define A64_NOP 0xd503201f
/* mov x9, x30, which precedes the call of a tracer. */
#define A64_KEEP_PARENT 0xaa1e03e9

/* Each moves whole words. An instruction that moves less is OP_OTHER. */
enum operation {
	OP_OTHER,
	OP_MOVE,	/* @reg = @base + @offset */
	OP_LOAD,	/* @reg, and after it @second, at @base + @offset */
	OP_STORE,
	OP_CALL,	/* to @reg, or else to @offset from here, as are the next three */
	OP_JUMP,
	OP_BRANCH,
	OP_RETURN,
	OP_SYSTEM_CALL,
	OP_TRAP,
};

/* The zero register is GPR_NONE. */
struct instruction {
	enum operation op : 8;
	u8 reg, second, base;
	s32 offset;
	/* What is added to @base afterwards. */
	s32 advance;
	/* Mask of the registers that it may change, besides what the rest says. */
	u32 clobbers;
};

struct instruction decode_instruction(u32 word);
/* 0, which is a trap, if it cannot be read. */
u32 fetch_instruction(struct memory *memory, unsigned long ip);

/* adr x30, .+8; ret xN: how a BPF trampoline calls the traced function without a landing pad. */
static inline bool is_call_by_return(u32 before, u32 word)
{
	return before == 0x1000005e && decode_instruction(word).op == OP_RETURN;
}

#endif
