// SPDX-License-Identifier: GPL-2.0-only
/* The code that HotSpot generates for arm64. */
#include <arch/instruction.h>
#include <callchain_fix/hotspot.h>

#define WORD 8
#define PROLOGUE_INSTRUCTIONS 8
/* Of the poll for a safepoint, between the epilogue and the return. */
#define POLL_INSTRUCTIONS 3
#define DISPATCH_INSTRUCTIONS 32

#define END_STACK_PROBE 0xf900013f	/* str xzr, [x9] */
#define SIGN_LINK 0xd503231f		/* paciaz */
#define PUSH_RECORD 0xa9bf7bfd		/* stp x29, x30, [sp, #-16]! */
#define POP_RECORD 0xa8c17bfd		/* ldp x29, x30, [sp], #16 */
#define SAVE_RECORD 0xa9007bfd		/* stp x29, x30, [sp, #N] */
#define PAIR_OFFSET_BITS (0x7f << 15)
#define SET_FP 0x910003fd		/* mov x29, sp */
#define RAISE_SP 0x910003ff		/* add sp, sp, #N */
#define RETURN 0xd65f03c0
#define LOAD_METHOD_ENTRY 0xf9400188	/* ldr x8, [x12, #N] */
#define JUMP_TO_X8 0xd61f0100
#define BEGIN_EXPRESSION_STACK 0x910003f4	/* mov x20, sp */
#define CLEAR_CALLEE_SP 0xf81f03bf	/* stur xzr, [x29, #-16] */
#define LOAD_FROM_THREAD 0xf9400388	/* ldr x8, [x28, #N] */
#define TAKE_SP 0x9100011f		/* mov sp, x8 */
#define CALL_X4 0xd63f0080
#define LINK_TO_HERE 0x1000001e		/* adr x30, . */

static bool is_jump(u32 insn)
{
	return insn >> 26 == 0x05;
}

static bool has_constant(u32 insn, u32 form)
{
	return (insn & ~CONSTANT_BITS) == form;
}

static u32 constant_of(u32 insn)
{
	return (insn & CONSTANT_BITS) >> 10;
}

static bool read_instructions(struct memory *memory, unsigned long ip, u32 *code, size_t size)
{
	return read_code(memory, ip, (unsigned long *)code, size / WORD);
}

static bool decode_prologue(const u32 *code, struct java_method *method)
{
	unsigned int i = 1;

	if (code[0] != A64_NOP && !is_jump(code[0]))
		return false;
	i += code[i] == SET_ALL_TRUE;
	method->probes_stack = begins_probe(code[i]) && code[i + 1] == END_STACK_PROBE;
	if (method->probes_stack)
		i += 2;
	i += code[i] == SIGN_LINK;

	method->lowered_at = (i + 1) * INSTRUCTION_SIZE;
	if (code[i] == PUSH_RECORD) {
		method->first_size = 2 * WORD;
		method->saved_at = method->lowered_at;
		i += 1 + (code[i + 1] == SET_FP);
		if (!has_constant(code[i], LOWER_SP))
			return false;
		method->size = 2 * WORD + constant_of(code[i]);
	} else {
		method->size = constant_of(code[i]);
		method->first_size = method->size;
		if (!has_constant(code[i++], LOWER_SP) || method->size < 2 * WORD ||
		    (code[i] & ~PAIR_OFFSET_BITS) != SAVE_RECORD ||
		    ((code[i] & PAIR_OFFSET_BITS) >> 15) * WORD != method->size - 2 * WORD)
			return false;
		method->saved_at = (i + 1) * INSTRUCTION_SIZE;
	}
	method->body_at = (i + 1) * INSTRUCTION_SIZE;
	return !(method->size % STACK_ALIGNMENT);
}

enum prologue read_java_prologue(struct memory *memory, unsigned long entry,
				 struct java_method *method)
{
	u32 code[PROLOGUE_INSTRUCTIONS] __aligned(WORD);
	int i;

	if (!read_instructions(memory, entry, code, sizeof(code)))
		return OTHER_PROLOGUE;
	method->entry = entry;
	if (decode_prologue(code, method))
		return KNOWN_PROLOGUE;
	for (i = 0; i < METHOD_ALIGNMENT / INSTRUCTION_SIZE; i++)
		if (begins_probe(code[i]))
			return OTHER_PROLOGUE;
	return NO_PROLOGUE;
}

/* Loads, comparisons and conditional branches, none of which changes sp, x29 or x30. */
static bool keeps_frame(u32 word)
{
	const u32 kept = BIT(GPR_SP) | BIT(GPR_FP) | BIT(GPR_LINK);
	const struct instruction insn = decode_instruction(word);

	if (insn.op == OP_BRANCH)
		return true;
	return insn.op <= OP_LOAD && (!insn.advance || insn.base != GPR_SP) &&
	       !((insn.clobbers | BIT(insn.reg) | BIT(insn.second)) & kept);
}

/* A virtual call's stub ends as an adapter does, but only an adapter sets x20 from sp. */
static bool is_in_dispatch_stub(const u32 *code)
{
	int i;

	for (i = 0; i < DISPATCH_INSTRUCTIONS; i++)
		if (code[i] == JUMP_TO_X8)
			break;
	if (i == DISPATCH_INSTRUCTIONS || !has_constant(code[i - 1], LOAD_METHOD_ENTRY) ||
	    code[i - 2] == BEGIN_EXPRESSION_STACK)
		return false;
	while (i--)
		if (!is_jump(code[i]) && !keeps_frame(code[i]))
			return false;
	return true;
}

enum java_place java_place_of(struct memory *memory, const struct unwind_frame *frame)
{
	u32 around[2 + DISPATCH_INSTRUCTIONS] __aligned(WORD);
	const u32 *code = around + 2;
	int i, first;

	if (!read_instructions(memory, frame->ip - 2 * INSTRUCTION_SIZE, around, sizeof(around)))
		return IN_UNKNOWN_PLACE;
	first = code[0] == POP_RECORD;
	for (i = first; i < first + POLL_INSTRUCTIONS && code[i] != RETURN; i++)
		;
	if (code[i] == RETURN) {
		while (i > first && keeps_frame(code[i - 1]))
			i--;
		if (i == first)
			return first ? IN_FRAME_OF_RECORD_ONLY : IN_NO_FRAME;
	}
	if (is_in_dispatch_stub(code))
		return IN_NO_FRAME;
	return code[-1] == POP_RECORD || has_constant(code[-1], RAISE_SP) ? IN_UNKNOWN_PLACE :
									    IN_BODY;
}

/* It loads its sp from the frame and clears that word. Java 22 has an addition in between. */
bool is_interpreter_return(struct memory *memory, unsigned long ip)
{
	u32 code[4] __aligned(WORD);

	return read_instructions(memory, ip, code, sizeof(code)) &&
	       (code[1] == CLEAR_CALLEE_SP || code[2] == CLEAR_CALLEE_SP);
}

bool is_call_stub_return(struct memory *memory, unsigned long ip)
{
	return fetch_instruction(memory, ip - INSTRUCTION_SIZE) == CALL_X4;
}

bool is_return_barrier(struct memory *memory, unsigned long ip)
{
	return has_constant(fetch_instruction(memory, ip), LOAD_FROM_THREAD) &&
	       fetch_instruction(memory, ip + INSTRUCTION_SIZE) == TAKE_SP;
}

bool is_deoptimisation_handler(struct memory *memory, unsigned long ip)
{
	return fetch_instruction(memory, ip) == LINK_TO_HERE;
}
