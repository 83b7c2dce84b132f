// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer target: the parser of unwind tables on any file. The padding of e_ident, which the
 * parser ignores, chooses how much room there is and how the source misbehaves.
 */
#include <assert.h>
#include <elf.h>

#include "../host/tables/source.h"

static void check_bucket(const struct unwind_table *table, unsigned long bucket)
{
	unsigned long start = table->start + bucket * TABLE_BUCKET_SIZE, previous = start;

	checked_rule_at(table, start);
	for (u32 row = table->row_before[bucket] + 1; row <= table->row_before[bucket + 1]; row++) {
		unsigned long offset = start + table->rows[row].offset_in_bucket;

		assert(offset >= previous);
		if (checked_rule_at(table, offset).kind != TABLE_NO_RULE)
			assert(offset - table->gap_start >= table->gap_size);
		previous = offset;
	}
}

static void check_table(const struct unwind_table *table, size_t file_size)
{
	assert(table->size <= file_size + TABLE_SIZE_FLOOR);
	assert(table->gap_start <= file_size && table->gap_size <= file_size - table->gap_start);
	assert(!table->gap_size || checked_rule_at(table, table->gap_start).kind == TABLE_NO_RULE);
	assert(checked_rule_at(table, table->start - 1).kind == TABLE_NO_RULE);
	assert(checked_rule_at(table, file_size).kind == TABLE_NO_RULE);
	for (unsigned long bucket = 0; bucket < table->length / TABLE_BUCKET_SIZE; bucket++)
		check_bucket(table, bucket);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct table_source source = { .bytes = data, .size = size };
	struct unwind_table *table;
	size_t room = 1 << 20;

	if (size >= EI_NIDENT) {
		source.failing_call = data[EI_PAD];
		source.restless = data[EI_PAD + 1] & 1;
		room >>= data[EI_PAD + 2] % 16;
	}
	if (make_checked_table(&source, room, &table) == TABLE_MADE)
		check_table(table, size);
	kvfree(table);
	return 0;
}
