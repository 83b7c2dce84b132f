/* SPDX-License-Identifier: GPL-2.0-only */
/* The unwind table of one file: for each offset of its text, the rule that its CFI gives there. */
#ifndef CALLCHAIN_FIX_TABLE_H
#define CALLCHAIN_FIX_TABLE_H

#include <callchain_fix/rule.h>

/* As the base of a register rule in an unusual_rule. */
#define GPR_CFA (GPR_COUNT + 2)

enum table_rule_kind {
	/* No CFI covers the address, or it says what no rule can. */
	TABLE_NO_RULE,
	/* signal_frames takes this step, by what the kernel has saved. */
	TABLE_SIGNAL_FRAME,
	/* @offset is the number of an unusual_rule. */
	TABLE_UNUSUAL,
	/* The return address is undefined: this function began the thread. @offset: see below. */
	TABLE_OUTERMOST,
	/* The CFA is sp, or the frame pointer, plus @offset. */
	TABLE_FROM_SP,
	TABLE_FROM_FP,
	/* On x86, a TABLE_FROM_FP that is a frame record: @offset is 2 words, slots 1 and 2. */
	TABLE_RECORD,
};

/* A goroutine starts with a return address in its outermost function, which no call precedes. */
#define OUTERMOST_WITHOUT_CALL 1

/* On arm64 GCC saves x29 and x30 at the bottom of a frame, so a slot must reach across it. */
#define TABLE_SLOT_BITS (HAS_LINK_REGISTER ? 14 : 8)
#define TABLE_KIND_BITS (HAS_LINK_REGISTER ? 3 : 8)

/*
 * A slot counts words down from the CFA, and is 0 for a value that is still in its register. On x86
 * the return address's is always 1. On arm64 the base register is not followed.
 */
struct table_rule {
	s32 offset;
	u32 kind : TABLE_KIND_BITS;
	u32 return_slot : TABLE_SLOT_BITS, fp_slot : TABLE_SLOT_BITS;
	u32 base_slot : 32 - TABLE_KIND_BITS - 2 * TABLE_SLOT_BITS;
} __aligned(sizeof(u64));

/* The caller's registers. One that cannot be recovered has the base GPR_NONE. */
struct unusual_rule {
	struct register_rule cfa, sp, return_address, fp, base;
};

#define TABLE_BUCKET_SIZE 256
/* The commonest rules of a file have numbers below this, which fit into one row. */
#define TABLE_SHORT_RULES 192

/*
 * A rule holds from its row's offset to the next row's, which may lie in a later bucket. A rarer
 * rule takes two rows of one offset: the low byte of its number, and then the high one.
 */
struct table_row {
	u8 offset_in_bucket;
	u8 rule;
};

/* One allocation of @size bytes, which never changes or moves. Rule 0 is TABLE_NO_RULE. */
struct unwind_table {
	u32 size;
	/* Of the code: 4 or 8. */
	u32 word_size;
	/* The part of the file that the buckets cover. Both are multiples of their size. */
	unsigned long start, length;
	/* In the file, the largest stretch of text that no FDE covers. Its size may be 0. */
	unsigned long gap_start, gap_size;
	const struct table_row *rows;
	const struct table_rule *rules;
	const struct unusual_rule *unusual_rules;
	/* For each bucket, and for one more, the last row before it. */
	u32 row_before[];
};

/* @offset is in the file, and may be any number. */
static __always_inline struct table_rule table_rule_at(const struct unwind_table *table,
							unsigned long offset)
{
	const struct table_row *rows = table->rows;
	unsigned long low, high, number;

	offset -= table->start;
	if (unlikely(offset >= table->length))
		return (struct table_rule){};

	low = table->row_before[offset / TABLE_BUCKET_SIZE];
	high = table->row_before[offset / TABLE_BUCKET_SIZE + 1];
	while (low < high) {
		unsigned long middle = (low + high + 1) / 2;

		if (rows[middle].offset_in_bucket <= (u8)offset)
			low = middle;
		else
			high = middle - 1;
	}
	number = rows[low].rule;
	if (unlikely(number >= TABLE_SHORT_RULES))
		number = (number - TABLE_SHORT_RULES) << BITS_PER_BYTE | rows[low - 1].rule;
	return table->rules[number];
}

/* @rule is a TABLE_UNUSUAL of this table. */
static inline const struct unusual_rule *unusual_rule_of(const struct unwind_table *table,
							  struct table_rule rule)
{
	return &table->unusual_rules[rule.offset];
}

#endif
