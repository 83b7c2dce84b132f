// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells where code from the 32-bit BPF JIT has its frame record. Its prologue builds a frame and
 * then lowers ebp past its scratch space, and its epilogue raises ebp again.
 */
#include <linux/string.h>

#include <arch/code.h>

/* push %ebp; mov %esp,%ebp; push %edi; push %esi; push %ebx; and the opcode of sub $n,%esp */
#define BUILD_FRAME "\x55\x89\xe5\x57\x56\x53\x81\xec"
#define SUB_FROM_EBP "\x83\xed"
/* Three loads of the saved registers, and leave. */
#define TAKE_DOWN_FRAME "\x8b\x5d\xf4\x8b\x75\xf8\x8b\x7d\xfc\xc9"
#define LOAD_SIZE 3
#define RET 0xc3
#define LENGTH(text) (sizeof(text) - 1)

unsigned int jit_32_lowering(const u8 *prologue)
{
	const u8 *sub = prologue + LENGTH(BUILD_FRAME) + sizeof(u32);
	s8 amount = sub[LENGTH(SUB_FROM_EBP)];

	if (prologue[0] != (u8)BUILD_FRAME[0] ||
	    memcmp(prologue, BUILD_FRAME, LENGTH(BUILD_FRAME)) ||
	    memcmp(sub, SUB_FROM_EBP, LENGTH(SUB_FROM_EBP)) || amount < 0)
		return 0;
	return amount;
}

enum frame_shape jit_32_frame_shape(const struct code_window *code, unsigned long start)
{
	const u8 *at = code->bytes + CODE_BEFORE;
	unsigned long offset = code->ip - start;
	unsigned int done;

	if (!offset || *at == RET)
		return SHAPE_NO_FRAME;
	if (offset == 1)
		return SHAPE_FP_PUSHED;
	if (offset < JIT_32_PROLOGUE_SIZE)
		return SHAPE_FRAME;
	for (done = 0; done < LENGTH(TAKE_DOWN_FRAME); done += LOAD_SIZE)
		if (!memcmp(at, &TAKE_DOWN_FRAME[done], LENGTH(TAKE_DOWN_FRAME) - done))
			return SHAPE_FRAME;
	return SHAPE_FP_LOWERED;
}
