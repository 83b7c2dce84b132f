// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel supplies to the parser, and the promises that the kernel relies on. */
#include <assert.h>
#include <malloc.h>
#include <stdlib.h>

#include "source.h"

#define MAX_HOLES 4
#define FIXED_MEMORY ((1 << 20) + (64 << 10))

static struct table_source *current;

static bool call_succeeds(void)
{
	return ++current->calls != current->failing_call;
}

static bool is_page_of_zeros(const struct table_source *source, u64 offset)
{
	static const u8 zeros[PAGE_SIZE];

	offset &= PAGE_MASK;
	return !memcmp(source->bytes + offset, zeros, min(PAGE_SIZE, source->size - offset));
}

/* As in the kernel, only a few reads may fall into pages of zeros. */
bool source_read(struct table_source *source, u64 offset, void *to, size_t size)
{
	assert(size && offset < source->size && size <= source->size - offset);
	assert(offset_in_page(offset) + size <= PAGE_SIZE);
	source->holes += is_page_of_zeros(source, offset);
	if (!call_succeeds() || source->holes > MAX_HOLES + source->allowed_holes)
		return false;
	memcpy(to, source->bytes + offset, size);
	source->bytes_read += size;
	if (source->restless)
		((u8 *)to)[source->calls * GOLDEN_RATIO_32 % size] ^= source->calls;
	return true;
}

void source_allow_zeroes(struct table_source *source, unsigned int reads)
{
	source->allowed_holes = min(source->allowed_holes, source->holes) + reads;
}

bool source_yield(struct table_source *source)
{
	source->yields++;
	return call_succeeds();
}

void *table_alloc(size_t size)
{
	void *memory = call_succeeds() ? malloc(size) : NULL;

	current->memory += malloc_usable_size(memory);
	current->peak_memory = max(current->peak_memory, current->memory);
	return memory;
}

void kvfree(const void *address)
{
	if (current)
		current->memory -= malloc_usable_size((void *)address);
	free((void *)address);
}

enum table_verdict make_checked_table(struct table_source *source, size_t room,
				      struct unwind_table **table)
{
	enum table_verdict verdict;

	*table = NULL;
	current = source;
	verdict = make_table(source, source->size, room, table);
	current = NULL;
	assert((verdict == TABLE_MADE) == !!*table && verdict < REFUSED_FILE_SYSTEM);
	assert(source->memory == malloc_usable_size(*table));
	assert(!*table || (*table)->size <= room);
	assert(source->peak_memory - source->memory <=
	       FIXED_MEMORY + 8 * min(room, MAX_DRAFT_SIZE / 8) + (verdict ? room : 0));
	return verdict;
}

static bool has_valid_base(struct register_rule rule)
{
	return rule.base <= GPR_NONE || rule.base == GPR_CFA;
}

struct table_rule checked_rule_at(const struct unwind_table *table, unsigned long offset)
{
	struct table_rule rule = table_rule_at(table, offset);

	assert(rule.kind <= TABLE_RECORD && rule.offset >= 0);
	if (rule.kind >= TABLE_FROM_SP)
		assert(HAS_LINK_REGISTER ? !rule.base_slot : rule.return_slot == 1);
	if (rule.kind == TABLE_RECORD)
		assert(!HAS_LINK_REGISTER && rule.offset == 2 * table->word_size &&
		       rule.fp_slot == 2);
	if (rule.kind == TABLE_UNUSUAL) {
		const struct unusual_rule *unusual = unusual_rule_of(table, rule);

		assert((void *)(unusual + 1) <= (void *)table->rows);
		assert(unusual->cfa.base < GPR_COUNT);
		assert(has_valid_base(unusual->sp) && unusual->sp.base != GPR_NONE);
		assert(has_valid_base(unusual->return_address) &&
		       unusual->return_address.base != GPR_NONE);
		assert(has_valid_base(unusual->fp) && has_valid_base(unusual->base));
	}
	return rule;
}
