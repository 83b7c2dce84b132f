// SPDX-License-Identifier: GPL-2.0-only
/*
 * Evaluates a DWARF expression without the registers, to a register rule. There are no branches,
 * so each byte is run once.
 */
#include <linux/bitops.h>
#include <linux/kernel.h>

#include <callchain_fix/cfi.h>

enum {
	DW_OP_deref = 0x06,
	DW_OP_const1u = 0x08,
	DW_OP_const8s = 0x0f,
	DW_OP_constu = 0x10,
	DW_OP_consts = 0x11,
	DW_OP_dup = 0x12,
	DW_OP_drop = 0x13,
	DW_OP_over = 0x14,
	DW_OP_swap = 0x16,
	DW_OP_and = 0x1a,
	DW_OP_minus = 0x1c,
	DW_OP_mul = 0x1e,
	DW_OP_or = 0x21,
	DW_OP_plus = 0x22,
	DW_OP_plus_uconst = 0x23,
	DW_OP_shl = 0x24,
	DW_OP_shr = 0x25,
	DW_OP_xor = 0x27,
	DW_OP_eq = 0x29,
	DW_OP_ge = 0x2a,
	DW_OP_gt = 0x2b,
	DW_OP_le = 0x2c,
	DW_OP_lt = 0x2d,
	DW_OP_ne = 0x2e,
	DW_OP_lit0 = 0x30,
	DW_OP_lit31 = 0x4f,
	DW_OP_breg0 = 0x70,
	DW_OP_breg31 = 0x8f,
	DW_OP_bregx = 0x92,
	DW_OP_nop = 0x96,
};

#define STACK_DEPTH 8
/* Bases, besides the registers and GPR_CFA. */
#define CONSTANT (GPR_CFA + 1)
#define CODE_ADDRESS (GPR_CFA + 2)

/* @number is added to the base, or if @loaded to the word at the base plus @offset. */
struct value {
	s64 number;
	s32 offset;
	u8 base;
	bool loaded;
};

struct evaluation {
	struct expression_context *context;
	const u8 *next, *end;
	bool failed;
	unsigned int depth;
	struct value stack[STACK_DEPTH];
};

static u8 next_byte(struct evaluation *state)
{
	if (state->next < state->end)
		return *state->next++;
	state->failed = true;
	return 0;
}

/* A @size of 0 means LEB128. */
static u64 next_number(struct evaluation *state, unsigned int size, bool is_signed)
{
	unsigned int bits = 0;
	u64 number = 0;
	bool more;
	u8 byte;

	do {
		byte = next_byte(state);
		number |= (u64)(size ? byte : byte & 0x7f) << bits;
		bits += size ? BITS_PER_BYTE : 7;
		more = size ? bits < size * BITS_PER_BYTE : byte & 0x80;
	} while (more && bits < 64);
	if (more)
		state->failed = true;
	return is_signed && bits < 64 ? sign_extend64(number, bits - 1) : number;
}

static void push(struct evaluation *state, struct value value)
{
	if (state->context->word_size == 4)
		value.number = (s32)value.number;
	if (state->depth == STACK_DEPTH || value.base == GPR_NONE)
		state->failed = true;
	else
		state->stack[state->depth++] = value;
}

static struct value constant(u64 number)
{
	return (struct value){ .base = CONSTANT, .number = number };
}

static struct value pop(struct evaluation *state)
{
	if (state->depth)
		return state->stack[--state->depth];
	state->failed = true;
	return constant(0);
}

static void push_register(struct evaluation *state, u64 number)
{
	struct expression_context *context = state->context;
	struct value value = {
		.base = gpr_of_dwarf(number, context->word_size),
		.number = next_number(state, 0, true),
	};

	if (is_dwarf_ip(number, context->word_size)) {
		value.base = CODE_ADDRESS;
		context->used_ip = true;
	}
	push(state, value);
}

static void dereference(struct evaluation *state)
{
	struct value address = pop(state);

	if (address.base >= CONSTANT || address.loaded || address.number != (s32)address.number)
		state->failed = true;
	push(state, (struct value){
		.base = address.base, .offset = address.number, .loaded = true,
	});
}

static u64 calculate(struct evaluation *state, u8 opcode, s64 left, s64 right)
{
	unsigned int bits = state->context->word_size * BITS_PER_BYTE;

	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_mul:
		return (u64)left * right;
	case DW_OP_shl:
		return (u64)right < bits ? (u64)left << right : 0;
	case DW_OP_shr:
		return (u64)right < bits ? (bits == 32 ? (u32)left : (u64)left) >> right : 0;
	case DW_OP_eq:
		return left == right;
	case DW_OP_ge:
		return left >= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_ne:
		return left != right;
	default:
		state->failed = true;
		return 0;
	}
}

static void combine(struct evaluation *state, u8 opcode)
{
	struct value right = pop(state), left = pop(state), other = left;

	if (left.base == CONSTANT && (opcode == DW_OP_plus || opcode == DW_OP_and) &&
	    right.base != CONSTANT) {
		left = right;
		right = other;
	}
	/* A file is mapped at a multiple of the page size, so the address's low bits are known. */
	if (opcode == DW_OP_and && left.base == CODE_ADDRESS && (u64)right.number < IP_PERIOD)
		left = constant(state->context->ip + left.number);

	if (right.base != CONSTANT)
		state->failed = true;
	else if (opcode == DW_OP_plus)
		left.number = (u64)left.number + right.number;
	else if (opcode == DW_OP_minus)
		left.number = (u64)left.number - right.number;
	else if (left.base == CONSTANT)
		left.number = calculate(state, opcode, left.number, right.number);
	else
		state->failed = true;
	push(state, left);
}

static void execute(struct evaluation *state, u8 opcode)
{
	struct value top, second;
	unsigned int size;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, constant(opcode - DW_OP_lit0));
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		size = 1 << (opcode - DW_OP_const1u) / 2;
		push(state, constant(next_number(state, size, opcode & 1)));
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(state, constant(next_number(state, 0, opcode == DW_OP_consts)));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(state, next_number(state, 0, false));
		break;
	case DW_OP_deref:
		dereference(state);
		break;
	case DW_OP_plus_uconst:
		push(state, constant(next_number(state, 0, false)));
		combine(state, DW_OP_plus);
		break;
	case DW_OP_dup:
		top = pop(state);
		push(state, top);
		push(state, top);
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_over:
	case DW_OP_swap:
		top = pop(state);
		second = pop(state);
		if (opcode == DW_OP_over)
			push(state, second);
		push(state, top);
		push(state, second);
		break;
	case DW_OP_nop:
		break;
	default:
		combine(state, opcode);
		break;
	}
}

struct register_rule evaluate_expression(const struct expression *expression,
					 struct expression_context *context)
{
	struct evaluation state = {
		.context = context,
		.next = expression->bytes,
		.end = expression->bytes + expression->size,
		.failed = !expression->size,
	};
	struct value value;

	if (context->has_cfa)
		push(&state, (struct value){ .base = GPR_CFA });
	while (state.next < state.end && !state.failed)
		execute(&state, next_byte(&state));

	value = pop(&state);
	if (state.failed || value.base >= CONSTANT ||
	    value.number != (value.loaded ? (s16)value.number : (s32)value.number))
		return UNKNOWN_VALUE;
	if (!value.loaded)
		return register_plus(value.base, value.number);
	return (struct register_rule){
		.base = value.base, .offset = value.offset, .loaded = true, .addend = value.number,
	};
}
