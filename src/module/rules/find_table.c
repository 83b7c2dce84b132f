// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the table for an address, with no state for a process: the page tells its file. Only for a
 * page that is absent or private does it need the VMA.
 */
#include <linux/sizes.h>

#include <arch/machine.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/page_owner.h>
#include <callchain_fix/table_store.h>
#include <callchain_fix/table_worker.h>

#define PAGE_WORK 1
#define LARGEST_VDSO SZ_64K

static void note_tableless(struct table_finder *tables, struct address_range range)
{
	tables->tableless[1] = tables->tableless[0];
	tables->tableless[0] = range;
}

/* The extent spares the later frames in this code their lookups. */
static noinline const struct mapped_table *no_table(struct rule_finder *finder,
						    unsigned long address)
{
	const struct cached_vma *vma =
		recall_vma(&finder->tables, address) ?: look_up_vma(finder, address);

	note_tableless(&finder->tables,
		       vma ? vma->range : (struct address_range){ address & PAGE_MASK, PAGE_SIZE });
	return NULL;
}

static __always_inline const struct mapped_table *
use_stored_file(struct rule_finder *finder, struct stored_file *stored,
		const struct address_space *mapping, unsigned long bias, unsigned long address)
{
	struct table_finder *tables = &finder->tables;
	const struct unwind_table *table;

	if (unlikely(!stored)) {
		if (tables->cache)
			request_tables(address);
		return no_table(finder, address);
	}
	/* All CPUs read this line, and it need not be exact. */
	if (unlikely(jiffies - READ_ONCE(stored->used_at) > USE_GRAIN))
		WRITE_ONCE(stored->used_at, jiffies);
	/* Pairs with the release in store_settle(). */
	table = smp_load_acquire(&stored->table);
	if (unlikely(!table || table->word_size != finder->word_size))
		return no_table(finder, address);
	if (unlikely(address - bias - table->gap_start < table->gap_size)) {
		note_tableless(tables,
			       (struct address_range){ table->gap_start + bias, table->gap_size });
		return NULL;
	}

	tables->recent[1] = tables->recent[0];
	tables->recent[0] = (struct mapped_table){
		address & PAGE_MASK, table, mapping, bias, (bias + tables->stamp) * stored->salt
	};
	return &tables->recent[0];
}

static __always_inline const struct mapped_table *
use_file(struct rule_finder *finder, struct address_space *mapping, unsigned long bias,
	 unsigned long address)
{
	struct mapped_table *recent = finder->tables.recent;
	struct file_identity identity;

	if (recent[1].mapping == mapping && recent[1].bias == bias)
		swap(recent[0], recent[1]);
	if (recent->mapping == mapping && recent->bias == bias &&
	    address - bias - recent->table->gap_start >= recent->table->gap_size) {
		recent->page = address & PAGE_MASK;
		return recent;
	}
	identity = identity_of(mapping);
	return use_stored_file(finder, find_stored_file(&identity), mapping, bias, address);
}

static __always_inline unsigned long bias_of(const struct page_owner *owner, unsigned long address)
{
	return (address & PAGE_MASK) - (owner->index << PAGE_SHIFT);
}

/* Another file can have taken the place of the one that was seen, and that one can be freed. */
static bool has_witness(const struct cached_vma *vma)
{
	struct page_owner owner;

	return vma->witness && user_page_owner(vma->witness, &owner) == PAGE_IS_CODE &&
	       owner.mapping == vma->mapping && bias_of(&owner, vma->witness) == vma->bias;
}

static noinline const struct mapped_table *find_by_vma(struct rule_finder *finder,
						       unsigned long address)
{
	const struct cached_vma *vma = recall_vma(&finder->tables, address);

	if (!vma || (vma->mapping && !has_witness(vma)))
		vma = look_up_vma(finder, address);
	if (vma && vma->mapping)
		return use_file(finder, vma->mapping, vma->bias, address);
	note_tableless(&finder->tables,
		       vma ? vma->range : (struct address_range){ address & PAGE_MASK, PAGE_SIZE });
	return NULL;
}

/* Its pages have no owner, like those that are absent. */
static noinline const struct mapped_table *find_near_vdso(struct rule_finder *finder,
							  unsigned long address, bool is_present)
{
	const unsigned long start = (unsigned long)current->mm->context.vdso;
	const struct file_identity identity = { .number = vdso_id(current->mm) };
	struct stored_file *stored = find_stored_file(&identity);

	if (stored ? address - start >= stored->image_size : !is_present)
		return find_by_vma(finder, address);
	return use_stored_file(finder, stored, NULL, start, address);
}

const struct mapped_table *find_table(struct rule_finder *finder, unsigned long address)
{
	struct table_finder *tables = &finder->tables;
	const unsigned long page = address & PAGE_MASK;
	struct page_owner owner;
	enum page_kind kind;

	if (page == tables->recent[0].page)
		return &tables->recent[0];
	if (is_within(tables->tableless[0], address) || is_within(tables->tableless[1], address))
		return NULL;
	if (unlikely(!may_work(finder, PAGE_WORK))) {
		tables->is_on = false;
		return NULL;
	}

	kind = user_page_owner(address, &owner);
	if (likely(owner.mapping)) {
		memory_of(finder)->code_page = page;
		return use_file(finder, owner.mapping, bias_of(&owner, address), address);
	}
	if (kind != PAGE_IS_CODE && kind != PAGE_IS_ABSENT)
		return NULL;
	if (!owner.is_anonymous &&
	    address - (unsigned long)current->mm->context.vdso < LARGEST_VDSO)
		return find_near_vdso(finder, address, kind == PAGE_IS_CODE);
	return find_by_vma(finder, address);
}
