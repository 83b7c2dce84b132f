// SPDX-License-Identifier: GPL-2.0-only
/* The rules of a PLT, from its instructions, since no linker writes CFI for it. */
#include <linux/kernel.h>

#include <callchain_fix/table_draft.h>

enum effect { NO_EFFECT, PUSH_PAIR, JUMP };

struct plt_instruction {
	u32 mask, value;
	enum effect effect;
};

/* None of them changes x29 or x30. The stub of lazy TLS descriptors works with x2 and x3. */
static const struct plt_instruction instructions[] = {
	{ 0x9f00001f, 0x90000010 },		/* adrp x16, page */
	{ 0xffc003ff, 0xf9400211 },		/* ldr x17, [x16, #slot] */
	{ 0xffc003ff, 0x91000210 },		/* add x16, x16, #slot */
	{ 0xffffffff, 0xd61f0220, JUMP },	/* br x17 */
	{ 0xffffffff, 0xd503201f },		/* nop */
	{ 0xffffffff, 0xd503245f },		/* bti c */
	{ 0xffffffff, 0xd503219f },		/* autia1716 */
	{ 0xffe0001f, 0xd4200000 },		/* brk, as padding */
	{ 0xffffffff, 0xa9bf7bf0, PUSH_PAIR },	/* stp x16, x30, [sp, #-16]! */
	{ 0xffffffff, 0xa9bf0fe2, PUSH_PAIR },	/* stp x2, x3, [sp, #-16]! */
	{ 0x9f00001e, 0x90000002 },		/* adrp x2 or x3, page */
	{ 0xffc003ff, 0xf9400042 },		/* ldr x2, [x2, #slot] */
	{ 0xffc003ff, 0x91000063 },		/* add x3, x3, #slot */
	{ 0xffffffff, 0xd61f0040, JUMP },	/* br x2 */
};

static const struct plt_instruction *find_instruction(u32 word)
{
	const struct plt_instruction *insn;

	for (insn = instructions; insn < instructions + ARRAY_SIZE(instructions); insn++)
		if ((word & insn->mask) == insn->value)
			return insn;
	return NULL;
}

bool add_plt_rows(struct table_draft *draft, struct file_reader *reader)
{
	struct table_rule rule = { .kind = TABLE_FROM_SP };
	const struct plt_instruction *insn;

	while (!reader_at_end(reader) && take_steps(draft->job, 4)) {
		insn = find_instruction(read_unsigned(reader, INSTRUCTION_SIZE));
		if (!insn || reader->overrun || (insn->effect == PUSH_PAIR && rule.offset))
			return false;
		add_row(draft, INSTRUCTION_SIZE, number_of_plain_rule(draft, rule));
		if (insn->effect != NO_EFFECT)
			rule.offset = insn->effect == PUSH_PAIR ? 2 * sizeof(u64) : 0;
	}
	return !rule.offset;
}
