// SPDX-License-Identifier: GPL-2.0-only
/* Random programs of the 32-bit BPF JIT, whose kernels need not all lower ebp by the same. */
#include "property.h"
#include "shapes.h"

#define START 0xf8001000UL

static void trial(void)
{
	const char lowering = 4 * (1 + below(31));

	memset(text, 0xcc, sizeof(text));
	memset(shapes, -1, sizeof(shapes));
	length = CODE_BEFORE;
	EMIT("\x55", SHAPE_NO_FRAME);
	EMIT("\x89\xe5", SHAPE_FP_PUSHED);
	EMIT("\x57", SHAPE_FRAME);
	EMIT("\x56", SHAPE_FRAME);
	EMIT("\x53", SHAPE_FRAME);
	EMIT("\x81\xec\x60\x02\0\0", SHAPE_FRAME);
	emit((char[]){ 0x83, 0xed, lowering }, 3, SHAPE_FRAME);
	/* A body loads the same registers as the epilogue, and has its bytes as operands. */
	for (int i = below(8); i--;) {
		if (below(2))
			EMIT("\x8b\x5d\xf4", SHAPE_FP_LOWERED);
		EMIT("\xb8\xc9\xc3\x55\x89", SHAPE_FP_LOWERED);
	}
	emit((char[]){ 0x83, 0xc5, lowering }, 3, SHAPE_FP_LOWERED);
	EMIT("\x8b\x5d\xf4", SHAPE_FRAME);
	EMIT("\x8b\x75\xf8", SHAPE_FRAME);
	EMIT("\x8b\x7d\xfc", SHAPE_FRAME);
	EMIT("\xc9", SHAPE_FRAME);
	EMIT("\xc3", SHAPE_NO_FRAME);

	for (int at = CODE_BEFORE; at < length; at++) {
		struct code_window code = { START + at };

		EXPECT(jit_32_lowering(text + at) == (at == CODE_BEFORE ? lowering : 0));
		memcpy(code.bytes, text + at - CODE_BEFORE, sizeof(code.bytes));
		EXPECT(shapes[at] < 0 ||
		       jit_32_frame_shape(&code, START + CODE_BEFORE) == shapes[at]);
	}
}

int main(void)
{
	for_seeds(2000, trial);
	return 0;
}
