// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decodes A64 as far as a scan needs it. A rare write to a register may be missed, which is
 * harmless: code that uses x29 or x30 for data has saved them, and loads them before it returns.
 */
#include <arch/instruction.h>

#define FIELD(word, low, width) ((word) >> (low) & (BIT(width) - 1))
#define SIGNED_FIELD(word, low, width) ((s32)((word) << (32 - (low) - (width))) >> (32 - (width)))
#define IS(word, mask, value) (((word) & (mask)) == (value))

#define RD(word) FIELD(word, 0, 5)
#define RN(word) FIELD(word, 5, 5)
#define RT2(word) FIELD(word, 10, 5)
#define RM(word) FIELD(word, 16, 5)
#define IS_VECTOR(word) FIELD(word, 26, 1)

enum indexing { POST_INDEX = 1, PRE_INDEX = 3 };

/* For the fields in which 31 is the zero register and not sp. */
static u8 data_register(unsigned int number)
{
	return number == GPR_SP ? GPR_NONE : number;
}

static u32 data_mask(unsigned int number)
{
	return BIT(number) & ~BIT(GPR_SP);
}

static u32 both_masks(u32 word)
{
	return data_mask(RD(word)) | data_mask(RT2(word));
}

static void decode_immediate(struct instruction *insn, u32 word)
{
	bool adds = IS(word, 0x1f000000, 0x11000000), sets_flags = FIELD(word, 29, 1);
	bool masks = IS(word, 0x1f800000, 0x12000000) && FIELD(word, 29, 2) != 3;

	if (IS(word, 0xbf800000, 0x91000000)) {
		s32 amount = FIELD(word, 10, 12) << 12 * FIELD(word, 22, 1);

		insn->op = OP_MOVE;
		insn->reg = RD(word);
		insn->base = RN(word);
		insn->offset = FIELD(word, 30, 1) ? -amount : amount;
	} else {
		insn->clobbers = (adds && !sets_flags) || masks ? BIT(RD(word)) :
								  data_mask(RD(word));
	}
}

static void decode_register(struct instruction *insn, u32 word)
{
	if (IS(word, 0xffe0ffe0, 0xaa0003e0) && RD(word) != GPR_SP && RM(word) != GPR_SP) {
		insn->op = OP_MOVE;
		insn->reg = RD(word);
		insn->base = RM(word);
	} else if (IS(word, 0x3f200000, 0x0b200000)) {
		/* add or sub with an extended register */
		insn->clobbers = BIT(RD(word));
	} else if (!IS(word, 0x1fe00000, 0x1a400000)) {
		/* All but a conditional compare. */
		insn->clobbers = data_mask(RD(word));
	}
}

static void address_by(struct instruction *insn, u32 word, unsigned int indexing, s32 offset)
{
	insn->base = RN(word);
	insn->offset = indexing == POST_INDEX ? 0 : offset;
	insn->advance = indexing == POST_INDEX || indexing == PRE_INDEX ? offset : 0;
}

static void decode_pair(struct instruction *insn, u32 word)
{
	unsigned int size = FIELD(word, 30, 2), loads = FIELD(word, 22, 1);
	unsigned int scale = IS_VECTOR(word) ? 2 + size : size == 2 ? 3 : size && !loads ? 4 : 2;

	address_by(insn, word, FIELD(word, 23, 2), SIGNED_FIELD(word, 15, 7) * (1 << scale));
	if (IS_VECTOR(word))
		return;
	if (size == 2) {
		insn->op = loads ? OP_LOAD : OP_STORE;
		insn->reg = data_register(RD(word));
		insn->second = data_register(RT2(word));
	} else if (loads) {
		insn->clobbers = both_masks(word);
	}
}

static void decode_single(struct instruction *insn, u32 word)
{
	unsigned int size = FIELD(word, 30, 2), kind = FIELD(word, 22, 2);
	bool by_constant = FIELD(word, 24, 1) || !FIELD(word, 21, 1);
	bool atomic = !by_constant && FIELD(word, 10, 2) != 2;

	if (FIELD(word, 24, 1))
		address_by(insn, word, 0, FIELD(word, 10, 12) << size);
	else if (by_constant)
		address_by(insn, word, FIELD(word, 10, 2), SIGNED_FIELD(word, 12, 9));
	if (IS_VECTOR(word) || (size == 3 && kind == 2 && !atomic))
		return;
	if (by_constant && size == 3) {
		insn->op = kind ? OP_LOAD : OP_STORE;
		insn->reg = data_register(RD(word));
	} else if (kind || atomic) {
		insn->clobbers = data_mask(RD(word));
	}
}

static void decode_memory(struct instruction *insn, u32 word)
{
	if (IS(word, 0x3a000000, 0x28000000))
		decode_pair(insn, word);
	else if (IS(word, 0x3a000000, 0x38000000))
		decode_single(insn, word);
	else if (IS(word, 0xbe800000, 0x0c800000) || IS(word, 0xff200400, 0xd9200400))
		/* Vector structures and memory tags, with a change of the base. */
		insn->clobbers = BIT(RN(word));
	else if (IS(word, 0x3f000000, 0x08000000))
		/* Exclusive accesses, and compare-and-swap. */
		insn->clobbers = data_mask(RM(word)) | (FIELD(word, 22, 1) ? both_masks(word) : 0);
	else if (IS(word, 0x3f000000, 0x18000000) && FIELD(word, 30, 2) != 3)
		/* A literal. */
		insn->clobbers = data_mask(RD(word));
}

static void decode_by_register(struct instruction *insn, u32 word)
{
	static const enum operation operations[] = { OP_JUMP, OP_CALL, OP_RETURN };
	unsigned int kind = FIELD(word, 21, 3);

	insn->op = kind < 3 ? operations[kind] : OP_TRAP;
	/* retaa and retab name no register. */
	insn->reg = insn->op == OP_RETURN && RN(word) == GPR_SP ? GPR_LINK : RN(word);
	if (insn->reg == GPR_SP)
		insn->op = OP_TRAP;
}

static void decode_control(struct instruction *insn, u32 word)
{
	if (IS(word, 0x7c000000, 0x14000000)) {
		insn->op = FIELD(word, 31, 1) ? OP_CALL : OP_JUMP;
		insn->offset = SIGNED_FIELD(word, 0, 26) * INSTRUCTION_SIZE;
	} else if (IS(word, 0x7e000000, 0x34000000) || IS(word, 0xff000000, 0x54000000)) {
		insn->op = OP_BRANCH;
		insn->offset = SIGNED_FIELD(word, 5, 19) * INSTRUCTION_SIZE;
	} else if (IS(word, 0x7e000000, 0x36000000)) {
		insn->op = OP_BRANCH;
		insn->offset = SIGNED_FIELD(word, 5, 14) * INSTRUCTION_SIZE;
	} else if (IS(word, 0xfe000000, 0xd6000000)) {
		decode_by_register(insn, word);
	} else if (IS(word, 0xffe0001c, 0xd4000000)) {
		insn->op = OP_SYSTEM_CALL;
		insn->clobbers = BIT(0);
	} else if (IS(word, 0xffc00000, 0xd5000000)) {
		/* Hints, which sign and check x30, change nothing that is followed. mrs does. */
		insn->clobbers = FIELD(word, 21, 1) ? data_mask(RD(word)) : 0;
	} else {
		insn->op = OP_TRAP;
	}
}

/* fmov, umov and smov. Compilers keep general registers in vector ones at times. */
static bool leaves_vector(u32 word)
{
	return IS(word, 0x7f27fc00, 0x1e260000) || IS(word, 0xbfe0ec00, 0x0e002c00);
}

struct instruction decode_instruction(u32 word)
{
	struct instruction insn = { .reg = GPR_NONE, .second = GPR_NONE, .base = GPR_NONE };

	if (IS(word, 0x1c000000, 0x10000000))
		decode_immediate(&insn, word);
	else if (IS(word, 0x1c000000, 0x14000000))
		decode_control(&insn, word);
	else if (IS(word, 0x0a000000, 0x08000000))
		decode_memory(&insn, word);
	else if (IS(word, 0x0e000000, 0x0a000000))
		decode_register(&insn, word);
	else if (leaves_vector(word))
		insn.clobbers = data_mask(RD(word));
	else if (IS(word, 0xffa0f000, 0x04205000))
		/* addvl and its kin, by which frames hold scalable vectors. */
		insn.clobbers = BIT(RD(word));
	else if (IS(word, 0x9e000000, 0) || IS(word, 0x1a000000, 0x02000000))
		insn.op = OP_TRAP;
	return insn;
}
