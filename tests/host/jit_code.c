// SPDX-License-Identifier: GPL-2.0-only
/* Random BPF functions, with the preambles of hosts that no guest can be: IBT, call depth. */
#include "property.h"
#include "shapes.h"

#define JIT_SPACE 0xffffffffc0000000UL
#define START (JIT_SPACE + 0x1000)

static void maybe(const char *bytes, int size, enum frame_shape shape)
{
	if (below(2))
		emit(bytes, size, shape);
}

#define MAYBE(bytes, shape) maybe(bytes, sizeof(bytes) - 1, shape)

static void emit_function(void)
{
	MAYBE("\xf3\x0f\x1e\xfa", SHAPE_NO_FRAME);
	if (below(2)) {
		EMIT("\x0f\x1f\x44\x00\x00", SHAPE_NO_FRAME);
		MAYBE("\x48\x31\xc0", SHAPE_NO_FRAME);
	} else {
		MAYBE("\x65\x48\xc1\x3c\x25\x10\x20\x03\x00\x05", SHAPE_NO_FRAME);
	}
	EMIT("\x55", SHAPE_NO_FRAME);
	EMIT("\x48\x89\xe5", SHAPE_FP_PUSHED);
	MAYBE("\xf3\x0f\x1e\xfa", SHAPE_FRAME);

	/* Bodies hold the preamble's instructions, and operands that end like `leave`. */
	for (int i = below(8); i--;) {
		MAYBE("\x31\xc0", SHAPE_FRAME);
		MAYBE("\xe8\x55\x48\x89\xe5", SHAPE_FRAME);
		MAYBE("\x31\xc9", SHAPE_FRAME);
		MAYBE("\xe9\x10\x00\x00\x00", SHAPE_FRAME);
	}

	EMIT("\xc9", SHAPE_FRAME);
	MAYBE("\x48\x83\xc4\x08", SHAPE_NO_FRAME);
	if (below(2))
		EMIT("\xc3", SHAPE_NO_FRAME);
	else
		EMIT("\xe9\x00\x00\x00\xc2", SHAPE_NO_FRAME);

	/* A block after the return, which jumps back, and the padding before the next function. */
	if (below(2)) {
		EMIT("\xe9\xf0\xff\xff\xff", SHAPE_FRAME);
		length += 1 + below(12);
	}
}

static void trial(void)
{
	memset(text, 0xcc, sizeof(text));
	memset(shapes, -1, sizeof(shapes));
	length = CODE_BEFORE;
	emit_function();
	emit_function();

	for (int at = 0; at < length; at++) {
		struct code_window code = { START + at };

		if (shapes[at] < 0)
			continue;
		memcpy(code.bytes, text + at - CODE_BEFORE, sizeof(code.bytes));
		EXPECT(jit_frame_shape(&code, JIT_SPACE) == shapes[at]);
		EXPECT(!is_jump_thunk(&code));
	}

	for (int reg = 0; reg < 16; reg++) {
		struct code_window code = { START };
		u8 *at = code.bytes + CODE_BEFORE;

		memset(code.bytes, 0xcc, sizeof(code.bytes));
		if (reg >= 8)
			*at++ = 0x41;
		*at++ = 0xff;
		*at++ = 0xe0 + reg % 8;
		EXPECT(is_jump_thunk(&code));
	}
}

int main(void)
{
	for_seeds(5000, trial);
	return 0;
}
