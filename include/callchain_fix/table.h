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
	/* The return address is undefined: this function began the thread. */
	TABLE_OUTERMOST,
	/* The CFA is sp, or the frame pointer, plus @offset. */
	TABLE_FROM_SP,
	TABLE_FROM_FP,
	/* On x86, a TABLE_FROM_FP that is a frame record: @offset is 2 words, and the slots 1 and 2. */
	TABLE_RECORD,
};

/*
 * A slot counts words down from the CFA, and is 0 for a value that is still in its register. On x86
 * the return address's is always 1. On arm64 the base register is not followed.
 */
struct table_rule {
	s32 offset;
	u8 kind;
	u8 return_slot, fp_slot, base_slot;
} __aligned(sizeof(u64));

/* The caller's registers. One that cannot be recovered has the base GPR_NONE. */
struct unusual_rule {
	struct register_rule cfa, sp, return_address, fp, base;
};

/* One allocation of @size bytes, which never changes. */
struct unwind_table {
	u32 size;
	/* Of the code: 4 or 8. */
	u32 word_size;
};

/* @offset is in the file, and may be any number. */
static __always_inline struct table_rule table_rule_at(const struct unwind_table *table,
							unsigned long offset)
{
	return (struct table_rule){};
}

/* @rule is a TABLE_UNUSUAL of this table. */
static inline const struct unusual_rule *unusual_rule_of(const struct unwind_table *table,
							  struct table_rule rule)
{
	return NULL;
}

#endif
