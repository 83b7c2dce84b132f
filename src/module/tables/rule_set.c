// SPDX-License-Identifier: GPL-2.0-only
/* Gives each distinct rule of a file a number, and the plainest kind that can say it. */
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include <arch/dwarf.h>
#include <callchain_fix/table_draft.h>

/* A file can make its rules collide. One that lies deeper in its chain is stored again. */
#define MAX_CHAIN_SEARCH 16
#define NOT_A_SLOT (-1)
#define MAX_SLOT ((1U << TABLE_SLOT_BITS) - 1)

static u32 mix(u32 hash, u32 one, u32 other)
{
	return ((hash + one) * GOLDEN_RATIO_32 + other) * GOLDEN_RATIO_32;
}

static u32 mix_register(u32 hash, struct register_rule rule)
{
	return mix(hash, rule.offset, (u16)rule.addend << 16 | rule.base << 8 | rule.loaded);
}

static u32 rule_tail(struct table_rule rule)
{
	const u32 slots = rule.return_slot | rule.fp_slot << TABLE_SLOT_BITS |
			  rule.base_slot << 2 * TABLE_SLOT_BITS;

	return rule.kind | slots << TABLE_KIND_BITS;
}

static u16 *chain_of(struct table_draft *draft, u32 hash)
{
	return &draft->rules.chains[hash_32(hash ^ hash >> 16, RULE_HASH_BITS)];
}

static unsigned int add_rule(struct table_draft *draft, u16 *chain, struct table_rule rule)
{
	struct rule_set *set = &draft->rules;
	struct draft_rule **block;

	if (set->count == MAX_RULES || refused(draft->job))
		return NO_RULE_NUMBER;
	block = &set->blocks[set->count / RULES_PER_BLOCK];
	if (!*block)
		*block = table_alloc(RULES_PER_BLOCK * sizeof(**block));
	if (!*block) {
		refuse(draft->job, REFUSED_NO_MEMORY);
		return NO_RULE_NUMBER;
	}
	*draft_rule(draft, set->count) = (struct draft_rule){
		.rule = rule, .next_in_chain = *chain,
	};
	*chain = set->count;
	return set->count++;
}

/* NO_RULE_NUMBER is in no chain, and ends each. */
void rule_set_init(struct table_draft *draft)
{
	add_rule(draft, &draft->rules.chains[0], (struct table_rule){ .kind = TABLE_NO_RULE });
}

unsigned int number_of_plain_rule(struct table_draft *draft, struct table_rule rule)
{
	u16 *chain = chain_of(draft, mix(0, rule.offset, rule_tail(rule)));
	unsigned int number = *chain, searched;
	const struct draft_rule *known;

	for (searched = 0; number && searched < MAX_CHAIN_SEARCH; searched++) {
		known = draft_rule(draft, number);
		if (known->rule.offset == rule.offset && rule_tail(known->rule) == rule_tail(rule))
			return number;
		number = known->next_in_chain;
	}
	return add_rule(draft, chain, rule);
}

static noinline unsigned int number_of_unusual_rule(struct table_draft *draft,
						    const struct unusual_rule *rule)
{
	struct table_rule entry = { .kind = TABLE_UNUSUAL, .offset = draft->rules.unusual_count };
	u32 hash = mix_register(mix_register(mix_register(0, rule->cfa), rule->sp), rule->fp);
	u16 *chain = chain_of(draft, mix_register(mix_register(hash, rule->base),
						  rule->return_address));
	unsigned int number = *chain, searched;
	const struct draft_rule *known;

	for (searched = 0; number && searched < MAX_CHAIN_SEARCH; searched++) {
		known = draft_rule(draft, number);
		if (known->rule.kind == TABLE_UNUSUAL &&
		    !memcmp(&known->unusual, rule, sizeof(*rule)))
			return number;
		take_steps(draft->job, 1);
		number = known->next_in_chain;
	}
	number = add_rule(draft, chain, entry);
	if (number != NO_RULE_NUMBER) {
		draft_rule(draft, number)->unusual = *rule;
		draft->rules.unusual_count++;
	}
	return number;
}

static bool is_just(struct register_rule rule, unsigned int base)
{
	return rule.base == base && !rule.loaded && !rule.offset;
}

/*
 * The slot of struct table_rule that says @rule for the register @reg. A run reads slots unchecked,
 * so they lie at most 255 words below a frame of @frame_size.
 */
static __always_inline int slot_of(struct register_rule rule, unsigned int reg,
				   unsigned int word_size, u32 frame_size)
{
	const u32 reach = min(MAX_SLOT * word_size, frame_size + U8_MAX * word_size);
	u32 below = -(u32)rule.offset;

	if (rule.base != GPR_CFA)
		return is_just(rule, reg) ? 0 : NOT_A_SLOT;
	if (!rule.loaded || rule.addend || !below || below & (word_size - 1) || below > reach)
		return NOT_A_SLOT;
	return word_size == 4 ? below / 4 : below / 8;
}

unsigned int number_of_rule(struct table_draft *draft, const struct unusual_rule *rule)
{
	unsigned int word_size = draft->job->word_size;
	struct register_rule cfa = rule->cfa;
	int return_slot = slot_of(rule->return_address, GPR_LINK, word_size, cfa.offset);
	int fp_slot = slot_of(rule->fp, GPR_FP, word_size, cfa.offset);
	int base_slot = TABLES_FOLLOW_BASE ? slot_of(rule->base, GPR_BASE, word_size, 0) : 0;
	struct table_rule plain = {
		.offset = cfa.offset,
		.kind = cfa.base == GPR_SP ? TABLE_FROM_SP : TABLE_FROM_FP,
		.return_slot = return_slot,
		.fp_slot = fp_slot,
		.base_slot = base_slot,
	};

	if (cfa.base == GPR_NONE || rule->return_address.base == GPR_NONE ||
	    rule->sp.base == GPR_NONE)
		return NO_RULE_NUMBER;
	if ((cfa.base != GPR_SP && cfa.base != GPR_FP) || cfa.loaded || cfa.offset < 0 ||
	    !is_just(rule->sp, GPR_CFA) || fp_slot == NOT_A_SLOT || base_slot == NOT_A_SLOT ||
	    (HAS_LINK_REGISTER ? return_slot == NOT_A_SLOT : return_slot != 1))
		return number_of_unusual_rule(draft, rule);

	if (!HAS_LINK_REGISTER && cfa.base == GPR_FP && cfa.offset == 2 * word_size && fp_slot == 2)
		plain.kind = TABLE_RECORD;
	return number_of_plain_rule(draft, plain);
}
