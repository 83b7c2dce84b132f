/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table in the making: its distinct rules, and spans of rows in the order in which they were
 * found. The file is read once, into the draft, so no later step minds if it changes.
 */
#ifndef CALLCHAIN_FIX_TABLE_DRAFT_H
#define CALLCHAIN_FIX_TABLE_DRAFT_H

#include <callchain_fix/elf_file.h>

#define RULE_NUMBER_BITS 14
/* Further rules are declined. */
#define MAX_RULES (1U << RULE_NUMBER_BITS)
#define NO_RULE_NUMBER 0
#define RULES_PER_BLOCK 256
#define RULE_HASH_BITS 12

#define WORDS_PER_CHUNK (16U << 10)

struct draft_rule {
	struct table_rule rule;
	struct unusual_rule unusual;
	u32 uses;
	u16 next_in_chain;
	u16 number_in_table;
};

struct rule_set {
	unsigned int count, unusual_count;
	u16 chains[1U << RULE_HASH_BITS];
	struct draft_rule *blocks[MAX_RULES / RULES_PER_BLOCK];
};

/*
 * A node is the place of a word that links to the next node, or is 0. Its key follows that word.
 * A span is a node whose key is its offset in the file, followed by its rows and a 0.
 */
struct node_list {
	u32 first, last;
};

struct table_draft {
	struct table_job *job;
	struct rule_set rules;
	struct node_list spans;
	/* The span that is being written, and its last row, which can still grow. */
	u32 open_span, open_length, open_rule;
	u32 word_count;
	struct node_list bins[1U << BITS_PER_BYTE];
	u32 *chunks[MAX_DRAFT_SIZE / sizeof(u32) / WORDS_PER_CHUNK];
};

/* A row is a word of its length and its rule's number. With this length, the true one follows. */
#define LONG_ROW (U32_MAX >> RULE_NUMBER_BITS)

static inline u32 *draft_word(const struct table_draft *draft, u32 place)
{
	return &draft->chunks[place / WORDS_PER_CHUNK][place % WORDS_PER_CHUNK];
}

static inline u32 node_after(const struct table_draft *draft, u32 node)
{
	return *draft_word(draft, node);
}

static inline u32 node_key(const struct table_draft *draft, u32 node)
{
	return *draft_word(draft, node + 1);
}

static inline struct draft_rule *draft_rule(const struct table_draft *draft, unsigned int number)
{
	return &draft->rules.blocks[number / RULES_PER_BLOCK][number % RULES_PER_BLOCK];
}

/* @draft starts cleared. Each function here reports a failure by the job's verdict. */
void draft_init(struct table_draft *draft, struct table_job *job);
void draft_free(struct table_draft *draft);

void append_node(struct table_draft *draft, struct node_list *list, u32 key);
/* By rising key, and stable. */
void sort_nodes(struct table_draft *draft, struct node_list *list);

/* Of spans with one offset, the first counts. Any other span ends where the next one begins. */
void begin_span(struct table_draft *draft, u32 offset);
void add_row(struct table_draft *draft, u32 length, unsigned int rule_number);
/* A span that is never ended does not count. */
void end_span(struct table_draft *draft);

void rule_set_init(struct table_draft *draft);
unsigned int number_of_plain_rule(struct table_draft *draft, struct table_rule rule);
/* Chooses a plain kind if one can say @rule. */
unsigned int number_of_rule(struct table_draft *draft, const struct unusual_rule *rule);

/* NULL with a refusal. */
struct unwind_table *encode_table(struct table_draft *draft, const struct elf_file *elf);

/*
 * Each architecture supplies this: adds the rows of the PLT that @reader stands on to the open
 * span. Returns false if it holds an instruction that no known linker writes there.
 */
bool add_plt_rows(struct table_draft *draft, struct file_reader *reader);

#endif
