// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decodes one 64-bit or 32-bit instruction from untrusted bytes. It may name a register as
 * clobbered that is not, but never leaves one out. 16-bit addressing and stacks are unknown.
 */
#include <linux/limits.h>
#include <linux/string.h>

#include <arch/instruction.h>

#include "opcodes.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

#define SCRATCH_REGISTERS \
	(BIT(GPR_AX) | BIT(GPR_CX) | BIT(GPR_DX) | BIT(GPR_SI) | BIT(GPR_DI) | BIT(GPR_11))

enum map { MAP_ONE_BYTE, MAP_0F, MAP_38, MAP_3A };

struct decoder {
	const u8 *bytes;
	unsigned int size, at;
	bool long_mode;
	bool narrow_operand, narrow_address, segmented, repeated, vector;
	u8 rex, vvvv, map, opcode;
	/* ModRM.reg, with its extension. */
	u8 reg;
	struct operand rm;
	s32 immediate;
	u16 traits;
};

/* Past the end it gives zeroes, which end every loop here. The length is checked last. */
static u8 peek(const struct decoder *d)
{
	return d->at < d->size ? d->bytes[d->at] : 0;
}

static u8 take(struct decoder *d)
{
	u8 byte = peek(d);

	d->at++;
	return byte;
}

static s32 take_signed(struct decoder *d, unsigned int size)
{
	s32 value = 0;

	if (size == sizeof(s8))
		return (s8)take(d);
	if (size == sizeof(s32) && d->at + sizeof(value) <= d->size)
		memcpy(&value, d->bytes + d->at, sizeof(value));
	else if (size == sizeof(u16) && d->at + size <= d->size)
		value = d->bytes[d->at] | d->bytes[d->at + 1] << 8;
	d->at += size;
	return value;
}

static void take_prefixes(struct decoder *d)
{
	for (;; d->at++) {
		u8 byte = peek(d);

		switch (byte) {
		case 0x40 ... 0x4f:
			if (!d->long_mode)
				return;
			d->rex = byte;
			continue;
		case 0x66:
			d->narrow_operand = true;
			break;
		case 0x67:
			d->narrow_address = true;
			break;
		case 0x64 ... 0x65:
			d->segmented = true;
			break;
		case 0xf2 ... 0xf3:
			d->repeated = byte == 0xf3;
			break;
		case 0x26: case 0x2e: case 0x36: case 0x3e: case 0xf0:
			break;
		default:
			return;
		}
		/* REX counts only just before the opcode. */
		d->rex = 0;
	}
}

/* VEX and EVEX store their register bits inverted. */
static void take_vector_prefix(struct decoder *d, u8 escape)
{
	u8 first = take(d), second = escape == 0xc5 ? first : take(d);

	d->vector = true;
	d->map = escape == 0xc5 ? MAP_0F : first & (escape == 0x62 ? 0xf : 0x1f);
	d->rex = (first ^ 0xff) >> 5 & (escape == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
	d->vvvv = (second ^ 0xff) >> 3 & 0xf;
	d->repeated = (second & 3) == 2;
	if (escape == 0x62)
		take(d);
	if (!d->long_mode) {
		d->rex = 0;
		d->vvvv &= 7;
	}
}

static u16 take_opcode(struct decoder *d)
{
	u8 first = take(d);

	if (first == 0x0f) {
		d->map = peek(d) == 0x38 ? MAP_38 : peek(d) == 0x3a ? MAP_3A : MAP_0F;
		d->at += d->map != MAP_0F;
	} else if ((first == 0xc4 || first == 0xc5 || first == 0x62) &&
		   (d->long_mode || peek(d) >= 0xc0)) {
		take_vector_prefix(d, first);
	} else {
		d->opcode = first;
		return one_byte_opcodes[first];
	}

	d->opcode = take(d);
	switch (d->map) {
	case MAP_0F:
		return d->vector ? vector_traits(d->opcode) : two_byte_opcodes[d->opcode];
	case MAP_38:
		return map_38_traits(d->opcode);
	case MAP_3A:
		return map_3a_traits(d->opcode);
	default:
		return 0;
	}
}

static u8 extended(const struct decoder *d, u8 number, u8 rex_bit)
{
	return (number & 7) | (d->rex & rex_bit ? 8 : 0);
}

static struct operand sum(u8 base, s32 displacement)
{
	return (struct operand){ OPERAND_SUM, base, GPR_NONE, 0, displacement };
}

static void take_modrm(struct decoder *d)
{
	u8 modrm = take(d), mod = modrm >> 6, base = modrm & 7;
	struct operand *rm = &d->rm;
	bool has_sib = base == 4;

	d->reg = extended(d, modrm >> 3, REX_R);
	*rm = sum(extended(d, base, REX_B), 0);
	if (mod == 3)
		return;

	rm->kind = d->segmented || d->narrow_address ? OPERAND_UNKNOWN : OPERAND_MEMORY;
	if (has_sib) {
		u8 sib = take(d), index = extended(d, sib >> 3, REX_X);

		base = sib & 7;
		rm->base = extended(d, base, REX_B);
		rm->index = index == GPR_SP ? GPR_NONE : index;
		rm->scale = sib >> 6;
	}
	if (!mod && base == 5)
		rm->base = d->long_mode && !has_sib ? GPR_IP : GPR_NONE;
	if (mod || base == 5)
		rm->displacement = take_signed(d, mod == 1 ? 1 : 4);
}

static bool is_narrow(const struct decoder *d)
{
	return d->narrow_operand && !(d->rex & REX_W);
}

static bool moves_word(const struct decoder *d)
{
	return d->long_mode ? d->rex & REX_W : !d->narrow_operand;
}

static void take_immediate(struct decoder *d, u16 traits)
{
	if (traits & IMM8)
		d->immediate = take_signed(d, 1);
	else if (traits & (IMM | IMM16))
		d->immediate = take_signed(d, traits & IMM16 || is_narrow(d) ? 2 : 4);
}

static bool set(struct decoder *d, struct instruction *insn, enum operation op, u8 reg,
		struct operand operand)
{
	insn->op = op;
	insn->reg = reg;
	insn->operand = operand;
	d->traits &= TO_SCRATCH;
	return !is_narrow(d);
}

static bool explain_ff(struct decoder *d, struct instruction *insn)
{
	switch (d->reg & 7) {
	case 0 ... 1:
		return true;
	case 2:
		return set(d, insn, OP_CALL, GPR_NONE, d->rm);
	case 4:
		return set(d, insn, OP_JUMP, GPR_NONE, d->rm);
	case 6:
		return set(d, insn, OP_PUSH, GPR_NONE, d->rm);
	default:
		return false;
	}
}

static bool explain_arithmetic(struct decoder *d, struct instruction *insn)
{
	enum { ADD = 0, SUB = 5, CMP = 7 };
	u8 kind = d->reg & 7;

	if (kind == CMP)
		d->traits = 0;
	if (d->opcode == 0x83 && kind == ADD && d->rm.kind == OPERAND_MEMORY && moves_word(d)) {
		insn->operand = d->rm;
		insn->added = d->immediate;
	}
	if (d->opcode == 0x80 || d->rm.kind != OPERAND_SUM || !moves_word(d) ||
	    (kind != ADD && kind != SUB) || d->immediate == S32_MIN)
		return true;
	return set(d, insn, OP_MOVE, d->rm.base,
		   sum(d->rm.base, kind == ADD ? d->immediate : -d->immediate));
}

static bool explain_move(struct decoder *d, struct instruction *insn)
{
	if (d->opcode == 0x8d && d->rm.kind == OPERAND_SUM)
		return false;
	if (!moves_word(d))
		return true;
	if (d->opcode == 0x8d && d->rm.kind == OPERAND_MEMORY)
		d->rm.kind = OPERAND_SUM;
	if (d->opcode != 0x89)
		return set(d, insn, OP_MOVE, d->reg, d->rm);
	if (d->rm.kind == OPERAND_SUM)
		return set(d, insn, OP_MOVE, d->rm.base, sum(d->reg, 0));
	return set(d, insn, OP_STORE, d->reg, d->rm);
}

static bool explain_one_byte(struct decoder *d, struct instruction *insn)
{
	const struct operand unknown = {}, target = sum(GPR_IP, d->immediate);
	u8 named = extended(d, d->opcode, REX_B);

	switch (d->opcode) {
	case 0x06: case 0x0e: case 0x16: case 0x1e:
		return !d->long_mode && set(d, insn, OP_PUSH, GPR_NONE, unknown);
	case 0x50 ... 0x57:
		return set(d, insn, OP_PUSH, GPR_NONE, sum(named, 0));
	case 0x58 ... 0x5f:
		return set(d, insn, OP_POP, named, unknown);
	case 0x68: case 0x6a: case 0x9c:
		return set(d, insn, OP_PUSH, GPR_NONE, unknown);
	case 0x8f:
		/* The other values of ModRM.reg begin AMD's XOP instructions. */
		return !(d->reg & 7) &&
		       set(d, insn, OP_POP, d->rm.kind == OPERAND_SUM ? d->rm.base : GPR_NONE,
			   unknown);
	case 0x9d:
		return set(d, insn, OP_POP, GPR_NONE, unknown);
	case 0x70 ... 0x7f: case 0xe0 ... 0xe3:
		return set(d, insn, OP_BRANCH, GPR_NONE, target);
	case 0x80 ... 0x83:
		return explain_arithmetic(d, insn);
	case 0x89 ... 0x8d:
		return explain_move(d, insn);
	case 0x90:
		d->traits = named == GPR_AX ? 0 : TO_OPCODE | TO_AX;
		return true;
	case 0xa0 ... 0xa3:
		d->at += (d->long_mode ? 8 : 4) >> d->narrow_address;
		return true;
	case 0xb8 ... 0xbf:
		d->at += d->rex & REX_W ? 4 : 0;
		return true;
	case 0xc2 ... 0xc3:
		return set(d, insn, OP_RETURN, GPR_NONE, sum(GPR_NONE, d->immediate));
	case 0xc9:
		return set(d, insn, OP_LEAVE, GPR_NONE, unknown);
	case 0xe8:
		return set(d, insn, OP_CALL, GPR_NONE, target);
	case 0xe9 ... 0xeb:
		return set(d, insn, OP_JUMP, GPR_NONE, target);
	case 0xf6 ... 0xf7:
		/* In pairs: test; not and neg; multiplications; divisions. */
		if ((d->reg & 7) < 2)
			take_immediate(d, d->opcode == 0xf6 ? IMM8 : IMM);
		if ((d->reg & 6) != 2)
			d->traits = d->reg & 4 ? TO_SCRATCH : 0;
		return true;
	case 0xff:
		return explain_ff(d, insn);
	default:
		return set(d, insn, OP_TRAP, GPR_NONE, unknown);
	}
}

static bool explain_two_byte(struct decoder *d, struct instruction *insn)
{
	u8 kind = d->reg & 7;

	switch (d->opcode) {
	case 0x01:
		/* smsw; and enclu, which is in the group of the mode switches, writes bx. */
		d->traits |= kind == 4 ? TO_RM : 0;
		insn->clobbers = BIT(GPR_BX);
		return true;
	case 0x1e:
	case 0xae:
		/* rdssp, rdfsbase and rdgsbase */
		d->traits |= d->repeated && kind < 2 ? TO_RM : 0;
		return true;
	case 0x7e:
		/* With f3 it moves between vector registers. */
		d->traits = d->repeated ? 0 : TO_RM;
		return true;
	case 0x80 ... 0x8f:
		return set(d, insn, OP_BRANCH, GPR_NONE, sum(GPR_IP, d->immediate));
	case 0xa0: case 0xa8:
		return set(d, insn, OP_PUSH, GPR_NONE, (struct operand){});
	case 0xa2:
		insn->clobbers = BIT(GPR_BX);
		return true;
	default:
		return set(d, insn, OP_TRAP, GPR_NONE, (struct operand){});
	}
}

static u16 written(const struct decoder *d, u16 trait, u8 number)
{
	if ((d->traits & trait) != trait)
		return 0;
	/* Without REX, the byte registers 4 to 7 are the second bytes of ax, cx, dx and bx. */
	return BIT(d->traits & BYTE && !d->rex ? number & 3 : number);
}

static u16 clobbers(const struct decoder *d)
{
	return written(d, TO_REG, d->reg) |
	       (d->rm.kind == OPERAND_SUM ? written(d, TO_RM, d->rm.base) : 0) |
	       written(d, TO_OPCODE, extended(d, d->opcode, REX_B)) |
	       (d->vector ? written(d, TO_VVVV, d->vvvv) : 0) |
	       (d->traits & TO_AX ? BIT(GPR_AX) : 0) |
	       (d->traits & TO_SCRATCH ? SCRATCH_REGISTERS : 0);
}

bool decode_instruction(struct instruction *insn, const u8 *bytes, unsigned int size,
			unsigned int word_size)
{
	struct decoder d = {
		.bytes = bytes,
		.size = size < LONGEST_INSTRUCTION ? size : LONGEST_INSTRUCTION,
		.long_mode = word_size == sizeof(u64),
	};

	take_prefixes(&d);
	d.traits = take_opcode(&d);
	if (!d.traits || (!d.long_mode && d.narrow_address && d.traits & MODRM))
		return false;
	if (d.traits & MODRM)
		take_modrm(&d);
	take_immediate(&d, d.traits);

	*insn = (struct instruction){ .op = OP_OTHER, .reg = GPR_NONE };
	if (d.traits & SPECIAL &&
	    !(d.map == MAP_ONE_BYTE ? explain_one_byte(&d, insn) : explain_two_byte(&d, insn)))
		return false;
	if (d.traits)
		insn->clobbers |= clobbers(&d);
	insn->length = d.at;
	return d.at <= d.size;
}
