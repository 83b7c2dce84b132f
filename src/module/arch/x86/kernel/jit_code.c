// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells whether BPF JIT code has its frame at an instruction. It has, except before the end of
 * `push %rbp; mov %rsp,%rbp` and after `leave`. The offsets of those differ between kernels and
 * mitigations, and classic BPF has no symbol to count from, so the bytes decide.
 */
#include <linux/kernel.h>
#include <linux/string.h>

#include <arch/code.h>

#define PUSH_RBP "\x55"
#define MOV_RSP_RBP "\x48\x89\xe5"
#define LEAVE "\xc9"
#define DROP_WORD "\x48\x83\xc4\x08"
#define RET "\xc3"
#define JMP "\xe9"
#define JMP_SIZE 5
#define REX_B "\x41"
#define INT3 "\xcc"
/* An exception callback takes over the main program's frame with these two. */
#define MOV_RSI_RSP "\x48\x89\xf4"
#define MOV_RDX_RBP "\x48\x89\xd5"

#define STARTS(at, text) (!memcmp(at, text, sizeof(text) - 1))
#define ENDS(at, text) STARTS((at) - (sizeof(text) - 1), text)

#define LONGEST_PATTERN 6

struct preamble_insn {
	char start[LONGEST_PATTERN];
	u8 compared;
	u8 size;
	bool patch_site;
};

#define INSN(text, operands) { text, sizeof(text) - 1, sizeof(text) - 1 + (operands) }
#define PATCH_SITE(text) { text, sizeof(text) - 1, JMP_SIZE, true }

/* What may stand before the frame is built. None of it moves sp. */
static const struct preamble_insn preamble[] = {
	INSN("\xf3\x0f\x1e\xfa", 0),		/* endbr64 */
	PATCH_SITE("\x0f\x1f\x44\x00\x00"),	/* a nop, */
	PATCH_SITE("\x66\x66\x66\x66\x90"),	/* the nop of old AMD CPUs, */
	PATCH_SITE("\xe8"),			/* a call to a trampoline, */
	PATCH_SITE(JMP),			/* a jump to a replacement, */
	PATCH_SITE(INT3),			/* or a change between them */
	INSN("\x66\x90", 0),			/* the tail-call count, or a nop for it */
	INSN("\x0f\x1f\x00", 0),
	INSN("\x31\xc0", 0),
	INSN("\x48\x31\xc0", 0),
	INSN("\x65\x48\xc1\x3c\x25", 5),	/* call-depth accounting */
	INSN("\x65\x48\xc1\x3d", 5),
};

static const struct preamble_insn *preamble_insn_at(const u8 *at)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(preamble); i++)
		if (!memcmp(at, preamble[i].start, preamble[i].compared))
			return &preamble[i];
	return NULL;
}

static bool before_prologue(const u8 *at)
{
	const struct preamble_insn *insn;
	int offset, patch_sites = 0;

	for (offset = 0; offset <= CODE_AFTER - LONGEST_PATTERN; offset += insn->size) {
		if (STARTS(at + offset, PUSH_RBP MOV_RSP_RBP) ||
		    STARTS(at + offset, MOV_RSI_RSP MOV_RDX_RBP))
			return true;
		/* Two would be a program's last jump and the padding before the next program. */
		insn = preamble_insn_at(at + offset);
		if (!insn || (insn->patch_site && patch_sites++))
			break;
	}
	return false;
}

bool is_jump_thunk(const struct code_window *code)
{
	const u8 *at = code->bytes + CODE_BEFORE, *jump = STARTS(at, REX_B) ? at + 1 : at;

	/* A lone `jmp *%reg` between traps. */
	return ENDS(at, INT3) && jump[0] == 0xff && (jump[1] & ~7) == 0xe0 &&
	       STARTS(jump + 2, INT3);
}

/* A return is `ret`, or a jump to the kernel's return thunk. Other jumps stay in JIT code. */
static bool is_return(const u8 *at, unsigned long ip, unsigned long jit_space)
{
	s32 distance;

	memcpy(&distance, at + 1, sizeof(distance));
	return STARTS(at, RET) || (STARTS(at, JMP) && ip + JMP_SIZE + distance < jit_space);
}

static bool after_leave(const u8 *at, unsigned long ip, unsigned long jit_space)
{
	/* A trampoline that has called the traced function drops that function's address. */
	const int drop = sizeof(DROP_WORD) - 1;

	if (ENDS(at, LEAVE) && STARTS(at, DROP_WORD))
		return is_return(at + drop, ip + drop, jit_space);
	return (ENDS(at, LEAVE) || ENDS(at, LEAVE DROP_WORD)) && is_return(at, ip, jit_space);
}

enum frame_shape jit_frame_shape(const struct code_window *code, unsigned long jit_space)
{
	const u8 *at = code->bytes + CODE_BEFORE;

	if (before_prologue(at) || after_leave(at, code->ip, jit_space))
		return SHAPE_NO_FRAME;
	/* BPF cannot write its frame pointer, so neither instruction occurs in a body. */
	if (STARTS(at, MOV_RSP_RBP))
		return SHAPE_FP_PUSHED;
	if (STARTS(at, MOV_RDX_RBP))
		return SHAPE_UNKNOWN;
	return SHAPE_FRAME;
}
