/* SPDX-License-Identifier: GPL-2.0-only */
/* What instruction bytes say. These functions only decide, and also compile on the host. */
#ifndef CALLCHAIN_FIX_CODE_H
#define CALLCHAIN_FIX_CODE_H

#include <linux/types.h>

#define CODE_BEFORE 8
#define CODE_AFTER 24

/* The bytes around the instruction at @ip. */
struct code_window {
	unsigned long ip;
	u8 bytes[CODE_BEFORE + CODE_AFTER];
};

/* Where a function's return address is, at one of its instructions. */
enum frame_shape {
	SHAPE_UNKNOWN,
	SHAPE_NO_FRAME,		/* at sp */
	SHAPE_FP_PUSHED,	/* one word above sp */
	SHAPE_FRAME,		/* one word above the frame pointer */
	SHAPE_FP_LOWERED,	/* the same, once the frame pointer is raised again */
};

/* @jit_space is the lowest address of generated code; the kernel's own text lies below it. */
enum frame_shape jit_frame_shape(const struct code_window *code, unsigned long jit_space);

/* Up to the instruction that lowers the frame pointer, and with it. */
#define JIT_32_PROLOGUE_SIZE 15

/* By how much the prologue in these bytes lowers the frame pointer, or 0 if they are none. */
unsigned int jit_32_lowering(const u8 *prologue);
/* @start is the address of the program's prologue. */
enum frame_shape jit_32_frame_shape(const struct code_window *code, unsigned long start);

/* Whether this is one of the unnamed thunks that the ITS mitigation generates. */
bool is_jump_thunk(const struct code_window *code);

/* Whether the CODE_BEFORE bytes at @before end with a call. */
bool ends_with_call(const u8 *before);

#endif
