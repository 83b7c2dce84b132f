// SPDX-License-Identifier: GPL-2.0-only
/* Turns a draft into a table. One pass over the sorted spans counts, and a second one writes. */
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include <callchain_fix/table_draft.h>

/* A key that sorts the most used rule first holds this much of its count, above its number. */
#define MAX_USES (U32_MAX >> RULE_NUMBER_BITS)

struct encoder {
	struct table_draft *draft;
	const struct elf_file *elf;
	/* NULL while counting. */
	struct table_row *rows;
	u32 *row_before;
	/* The offset of the first bucket, and the number of the last row's rule in the draft. */
	u32 start, rule;
	u32 row_count, bucket_count;
	u32 gap_start, gap_size;
};

static void number_rules_by_use(struct table_draft *draft)
{
	struct node_list list = {};
	u32 number, rarity, node;

	for (number = 1; number < draft->rules.count && take_steps(draft->job, 1); number++) {
		rarity = MAX_USES - min(draft_rule(draft, number)->uses, MAX_USES);
		append_node(draft, &list, rarity << RULE_NUMBER_BITS | number);
	}
	sort_nodes(draft, &list);
	number = 1;
	for (node = list.first; node && take_steps(draft->job, 1); node = node_after(draft, node))
		draft_rule(draft, node_key(draft, node) % MAX_RULES)->number_in_table = number++;
}

static void put_row(struct encoder *encoder, u32 offset, u8 rule)
{
	if (encoder->rows)
		encoder->rows[encoder->row_count] = (struct table_row){ offset, rule };
	encoder->row_count++;
}

static void open_buckets(struct encoder *encoder, u32 count)
{
	if (!encoder->rows)
		encoder->bucket_count = count;
	while (encoder->bucket_count < count && take_steps(encoder->draft->job, 1))
		encoder->row_before[encoder->bucket_count++] = encoder->row_count - 1;
}

/* Each call has a higher @offset than the one before. */
static void change_rule(struct encoder *encoder, u32 offset, u32 rule)
{
	unsigned int number;

	if (rule == encoder->rule)
		return;
	encoder->rule = rule;
	number = draft_rule(encoder->draft, rule)->number_in_table;
	open_buckets(encoder, (offset - encoder->start) / TABLE_BUCKET_SIZE + 1);
	if (number >= TABLE_SHORT_RULES) {
		put_row(encoder, offset, number);
		number = TABLE_SHORT_RULES + (number >> BITS_PER_BYTE);
	}
	put_row(encoder, offset, number);
}

/* No span lies between the two offsets. */
static void note_gap(struct encoder *encoder, u32 from, u32 to)
{
	const struct elf_file *elf = encoder->elf;
	unsigned int i;
	u32 start, end;

	from = max(from, elf->code_start);
	to = min(to, elf->code_end);
	if (from >= to || to - from <= encoder->gap_size)
		return;
	for (i = 0; i < elf->segment_count && take_steps(encoder->draft->job, 1); i++) {
		const struct extent *segment = &elf->segments[i].extent;

		start = max(from, segment->offset);
		end = min(to, segment->offset + segment->size);
		if (elf->segments[i].executable && start < end && end - start > encoder->gap_size) {
			encoder->gap_start = start;
			encoder->gap_size = end - start;
		}
	}
}

/* Returns where the span ends, or at least @limit, where the next one begins. */
static u32 encode_span(struct encoder *encoder, u32 span, u32 limit)
{
	struct table_draft *draft = encoder->draft;
	u32 offset = node_key(draft, span), place = span + 2, row, length;

	while (offset < limit && take_steps(draft->job, 1)) {
		row = *draft_word(draft, place++);
		/* The 0 after the last row has the number of no rule. */
		change_rule(encoder, offset, row % MAX_RULES);
		if (!row)
			break;
		length = row >> RULE_NUMBER_BITS;
		offset += length == LONG_ROW ? *draft_word(draft, place++) : length;
	}
	return offset;
}

static void encode_spans(struct encoder *encoder)
{
	struct table_draft *draft = encoder->draft;
	u32 span, next, end = 0;

	encoder->rule = NO_RULE_NUMBER;
	encoder->row_count = 0;
	encoder->bucket_count = 0;
	put_row(encoder, 0, NO_RULE_NUMBER);
	for (span = draft->spans.first; span && !refused(draft->job); span = next) {
		next = node_after(draft, span);
		while (next && node_key(draft, next) == node_key(draft, span) &&
		       take_steps(draft->job, 1))
			next = node_after(draft, next);
		note_gap(encoder, end, node_key(draft, span));
		end = encode_span(encoder, span, next ? node_key(draft, next) : U32_MAX);
	}
	note_gap(encoder, end, U32_MAX);
}

static void copy_rules(struct table_draft *draft, struct table_rule *rules,
		       struct unusual_rule *unusual_rules)
{
	const struct draft_rule *known;
	unsigned int number;

	for (number = 0; number < draft->rules.count && take_steps(draft->job, 1); number++) {
		known = draft_rule(draft, number);
		rules[known->number_in_table] = known->rule;
		if (known->rule.kind == TABLE_UNUSUAL)
			unusual_rules[known->rule.offset] = known->unusual;
	}
}

/* @encoder has counted. */
static struct unwind_table *write_table(struct encoder *encoder)
{
	struct table_draft *draft = encoder->draft;
	struct table_job *job = draft->job;
	u32 buckets = encoder->bucket_count;
	size_t rules_at = round_up(sizeof(struct unwind_table) + (buckets + 1) * sizeof(u32),
				   sizeof(struct table_rule));
	size_t unusual_at = rules_at + draft->rules.count * sizeof(struct table_rule);
	size_t rows_at = unusual_at + draft->rules.unusual_count * sizeof(struct unusual_rule);
	size_t size = rows_at + encoder->row_count * sizeof(struct table_row);
	struct unwind_table *table;
	void *memory;

	if (size > encoder->elf->text_size + TABLE_SIZE_FLOOR) {
		refuse(job, REFUSED_TOO_LARGE);
		return NULL;
	}
	memory = size <= job->room ? table_alloc(size) : NULL;
	if (!memory) {
		refuse(job, REFUSED_NO_MEMORY);
		return NULL;
	}
	table = memory;
	table->size = size;
	table->word_size = job->word_size;
	table->start = encoder->start;
	table->length = buckets * TABLE_BUCKET_SIZE;
	table->gap_start = encoder->gap_start;
	table->gap_size = encoder->gap_size;
	table->rules = memory + rules_at;
	table->unusual_rules = memory + unusual_at;
	table->rows = memory + rows_at;
	copy_rules(draft, memory + rules_at, memory + unusual_at);

	encoder->rows = memory + rows_at;
	encoder->row_before = table->row_before;
	encode_spans(encoder);
	open_buckets(encoder, buckets + 1);
	if (!refused(job))
		return table;
	kvfree(table);
	return NULL;
}

struct unwind_table *encode_table(struct table_draft *draft, const struct elf_file *elf)
{
	struct encoder encoder = { .draft = draft, .elf = elf };

	number_rules_by_use(draft);
	sort_nodes(draft, &draft->spans);
	if (draft->spans.first)
		encoder.start = round_down(node_key(draft, draft->spans.first), TABLE_BUCKET_SIZE);
	encode_spans(&encoder);
	if (!encoder.bucket_count)
		refuse(draft->job, REFUSED_NO_UNWIND_DATA);
	return refused(draft->job) ? NULL : write_table(&encoder);
}
