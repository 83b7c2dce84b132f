// SPDX-License-Identifier: GPL-2.0-only
/* The words of a draft, and their lists. They grow by chunks, so that nothing is ever copied. */
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include <callchain_fix/table_draft.h>

#define CHUNK_SIZE (WORDS_PER_CHUNK * sizeof(u32))
/* A real file's draft is 2 to 5 times as large as its table. */
#define DRAFT_PER_ROOM 8

static bool add_chunk(struct table_draft *draft)
{
	unsigned int number = draft->word_count / WORDS_PER_CHUNK;

	if (number == ARRAY_SIZE(draft->chunks))
		return refuse(draft->job, REFUSED_TOO_LARGE);
	if (number * (CHUNK_SIZE / DRAFT_PER_ROOM) <= draft->job->room && !refused(draft->job))
		draft->chunks[number] = table_alloc(CHUNK_SIZE);
	return draft->chunks[number] || refuse(draft->job, REFUSED_NO_MEMORY);
}

static void add_word(struct table_draft *draft, u32 word)
{
	if (draft->word_count % WORDS_PER_CHUNK || add_chunk(draft))
		*draft_word(draft, draft->word_count++) = word;
}

void draft_init(struct table_draft *draft, struct table_job *job)
{
	draft->job = job;
	/* No node has the place 0. */
	add_word(draft, 0);
	rule_set_init(draft);
}

void draft_free(struct table_draft *draft)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(draft->chunks) && draft->chunks[i]; i++) {
		kvfree(draft->chunks[i]);
		source_yield(draft->job->source);
	}
	for (i = 0; i < ARRAY_SIZE(draft->rules.blocks); i++)
		kvfree(draft->rules.blocks[i]);
}

static void join(struct table_draft *draft, struct node_list *list, u32 first, u32 last)
{
	if (list->first)
		*draft_word(draft, list->last) = first;
	else
		list->first = first;
	list->last = last;
}

static u32 add_node(struct table_draft *draft, u32 key)
{
	u32 node = draft->word_count;

	add_word(draft, 0);
	add_word(draft, key);
	return node;
}

void append_node(struct table_draft *draft, struct node_list *list, u32 key)
{
	u32 node = add_node(draft, key);

	if (!refused(draft->job))
		join(draft, list, node, node);
}

static void sort_by_byte(struct table_draft *draft, struct node_list *list, unsigned int shift)
{
	struct node_list *bin;
	u32 node;

	memset(draft->bins, 0, sizeof(draft->bins));
	for (node = list->first; node; node = node_after(draft, node)) {
		if (!take_steps(draft->job, 1))
			return;
		join(draft, &draft->bins[(u8)(node_key(draft, node) >> shift)], node, node);
	}
	list->first = 0;
	for (bin = draft->bins; bin < draft->bins + ARRAY_SIZE(draft->bins); bin++)
		if (bin->first)
			join(draft, list, bin->first, bin->last);
	*draft_word(draft, list->last) = 0;
}

/* A radix sort takes the same time for any keys, and can yield at any node. */
void sort_nodes(struct table_draft *draft, struct node_list *list)
{
	unsigned int shift;

	for (shift = 0; shift < 32 && list->first && !refused(draft->job); shift += BITS_PER_BYTE)
		sort_by_byte(draft, list, shift);
}

void begin_span(struct table_draft *draft, u32 offset)
{
	draft->open_span = add_node(draft, offset);
	draft->open_length = 0;
}

static void close_row(struct table_draft *draft)
{
	if (!draft->open_length)
		return;
	add_word(draft, min(draft->open_length, LONG_ROW) << RULE_NUMBER_BITS | draft->open_rule);
	if (draft->open_length >= LONG_ROW)
		add_word(draft, draft->open_length);
	draft_rule(draft, draft->open_rule)->uses++;
	draft->open_length = 0;
}

void add_row(struct table_draft *draft, u32 length, unsigned int rule_number)
{
	if (rule_number != draft->open_rule)
		close_row(draft);
	draft->open_rule = rule_number;
	draft->open_length += length;
}

void end_span(struct table_draft *draft)
{
	close_row(draft);
	add_word(draft, 0);
	if (!refused(draft->job))
		join(draft, &draft->spans, draft->open_span, draft->open_span);
}
