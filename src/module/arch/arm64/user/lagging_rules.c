// SPDX-License-Identifier: GPL-2.0-only
/*
 * Up to LLVM 14, unwind data for arm64 holds only at calls: it has one row after the prologue,
 * and none for an epilogue. Both are straight code, so the last few instructions give them away.
 * Each sample comes here, so they are told apart by masks, not by the decoder.
 */
#include <arch/user_memory.h>
#include <callchain_fix/find_table.h>

#define LOOK_BACK 16

/* The class of branches also holds the system instructions, such as those that sign x30. */
static bool is_branch(u32 insn)
{
	return (insn & 0x1c000000) == 0x14000000 && insn >> 24 != 0xd5;
}

static bool loads_frame_record(u32 insn)
{
	return (insn & 0xfe40001f) == (0xa8400000 | GPR_FP);
}

/* 1 if it raises sp, -1 if it lowers it, and else 0. */
static int direction_of_sp(u32 insn)
{
	if ((insn >> 5 & 0x1f) != GPR_SP)
		return 0;
	/* An add or sub of a constant; a pair with writeback; one register with writeback. */
	if ((insn & 0xbf80001f) == (0x91000000 | GPR_SP))
		return insn & BIT(30) ? -1 : 1;
	if ((insn & 0x3a800000) == 0x28800000)
		return insn & BIT(21) ? -1 : 1;
	if ((insn & 0x3b200400) == 0x38000400)
		return insn & BIT(20) ? -1 : 1;
	return 0;
}

bool rule_lags_behind(const struct code_page *page, const struct table_rule *rule, unsigned long ip)
{
	unsigned int count = min_t(unsigned int, LOOK_BACK, offset_in_page(ip) / INSTRUCTION_SIZE);
	unsigned long start;
	u32 code[LOOK_BACK];
	int direction;

	if (count < LOOK_BACK && user_page_kind(ip - sizeof(code)) == PAGE_IS_CODE)
		count = LOOK_BACK;
	start = ip - count * INSTRUCTION_SIZE;
	if (rule->kind < TABLE_FROM_SP || !read_user(code, start, count * INSTRUCTION_SIZE))
		return false;
	while (count-- && !is_branch(code[count])) {
		if (rule->kind == TABLE_FROM_FP) {
			if (loads_frame_record(code[count]))
				return true;
			continue;
		}
		direction = direction_of_sp(code[count]);
		if (!direction)
			continue;
		/* gcc frees a large frame in two steps, and has a new row after each. */
		return (rule->offset ? direction > 0 : direction < 0) &&
		       rule_in_page(page, start + count * INSTRUCTION_SIZE).offset == rule->offset;
	}
	return false;
}
