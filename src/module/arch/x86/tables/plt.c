// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rules of a PLT, from its instructions. lld and mold write no CFI for it. bfd and gold write
 * one formula for all entries, which is wrong for the stub of lazy TLS descriptors.
 */
#include <linux/kernel.h>

#include <callchain_fix/table_draft.h>

enum effect {
	NO_EFFECT,
	PUSH,
	/* As the first push of a PLT, it is the header's: a stub has pushed its number before. */
	PUSH_FROM_GOT,
	JUMP,
};

struct plt_instruction {
	/* The first byte, or the first two. */
	u16 opcode;
	u8 operand_size;
	u8 effect;
	/* 0 for both. */
	u8 word_size;
};

#define BND_PREFIX 0xf2
#define ENDBR 0xf30f
#define LONG_NOP 0x0f1f
#define PREFIXED_LONG_NOP 0x660f

static const struct plt_instruction instructions[] = {
	{ 0xff25, 4, JUMP },			/* jmp *slot */
	{ 0x68, 4, PUSH },			/* push $number */
	{ 0xe9, 4, JUMP },			/* jmp header */
	{ 0xffa3, 4, JUMP, 4 },			/* jmp *slot(%ebx) */
	{ 0xff35, 4, PUSH_FROM_GOT },		/* push slot */
	{ 0xffb3, 4, PUSH_FROM_GOT, 4 },	/* push slot(%ebx) */
	/* Padding */
	{ 0x6690 }, { 0x90 }, { 0xcc },
	/* mold passes the stub's number in a register. */
	{ 0x41bb, 4, NO_EFFECT, 8 },		/* mov $number, %r11d */
	{ 0x4153, 0, PUSH, 8 },			/* push %r11 */
	{ 0xb9, 4, NO_EFFECT, 4 },		/* mov $number, %ecx */
	{ 0x51, 0, PUSH, 4 },			/* push %ecx */
	{ 0x8d8b, 4, NO_EFFECT, 4 },		/* lea slot(%ebx), %ecx */
	{ 0xff31, 0, PUSH, 4 },			/* push (%ecx) */
	{ 0xff61, 1, JUMP, 4 },			/* jmp *4(%ecx) */
};

static const struct plt_instruction *find_instruction(unsigned int opcode, unsigned int word_size)
{
	const struct plt_instruction *insn;

	for (insn = instructions; insn < instructions + ARRAY_SIZE(instructions); insn++)
		if (insn->opcode == opcode && (!insn->word_size || insn->word_size == word_size))
			return insn;
	return NULL;
}

static bool skip_long_nop(struct file_reader *reader)
{
	u8 modrm = read_byte(reader);

	reader_skip(reader, (modrm & 4 ? 1 : 0) + (modrm & 0x40 ? 1 : 0) + (modrm & 0x80 ? 4 : 0));
	return !(modrm & 0x3b) && modrm < 0xc0 && modrm != 4;
}

static bool read_instruction(struct file_reader *reader, enum effect *effect)
{
	unsigned int word_size = reader->job->word_size, opcode = read_byte(reader);
	const struct plt_instruction *insn;

	*effect = NO_EFFECT;
	if (opcode == BND_PREFIX)
		opcode = read_byte(reader);
	/* bfd and gold pad i386's header with zeros. */
	if (!opcode)
		return !read_byte(reader);
	insn = find_instruction(opcode, word_size);
	if (!insn) {
		opcode = opcode << BITS_PER_BYTE | read_byte(reader);
		insn = find_instruction(opcode, word_size);
	}
	if (opcode == ENDBR)
		return read_unsigned(reader, 2) == (word_size == 4 ? 0xfb1e : 0xfa1e);
	if (opcode == LONG_NOP)
		return skip_long_nop(reader);
	if (opcode == PREFIXED_LONG_NOP)
		return read_byte(reader) == (LONG_NOP & U8_MAX) && skip_long_nop(reader);
	if (!insn)
		return false;
	*effect = insn->effect;
	reader_skip(reader, insn->operand_size);
	return true;
}

static void add_instructions(struct table_draft *draft, u32 size, unsigned int pushed)
{
	struct table_rule rule = {
		.kind = TABLE_FROM_SP,
		.offset = (1 + pushed) * draft->job->word_size,
		.return_slot = 1,
	};

	add_row(draft, size, number_of_plain_rule(draft, rule));
}

bool add_plt_rows(struct table_draft *draft, struct file_reader *reader)
{
	u64 row_start = reader_offset(reader);
	unsigned int pushed = 0;
	bool first = true;
	enum effect effect;

	while (!reader_at_end(reader) && take_steps(draft->job, 4)) {
		if (!read_instruction(reader, &effect) || reader->overrun || pushed > 2)
			return false;
		if (effect == NO_EFFECT)
			continue;
		if (first && effect == PUSH_FROM_GOT)
			pushed = 1;
		first = false;
		add_instructions(draft, reader_offset(reader) - row_start, pushed);
		row_start = reader_offset(reader);
		pushed = effect == JUMP ? 0 : pushed + 1;
	}
	add_instructions(draft, reader_offset(reader) - row_start, pushed);
	return !pushed;
}
