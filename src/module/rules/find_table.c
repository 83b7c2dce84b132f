// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the table for an address, with no state for a process: the page tells its file. Only for a
 * page that is absent or private does it need the VMA.
 */
#include <linux/sizes.h>

#include <callchain_fix/find_table.h>
#include <callchain_fix/page_owner.h>
#include <callchain_fix/table_worker.h>

#define PAGE_WORK 2
#define LARGEST_VDSO SZ_64K

/* In place of a stored file: the page lies in an executable VMA that has no file. */
static struct stored_file generated_code;

void note_tableless(struct rule_finder *finder, const struct code_page *page)
{
	struct table_finder *tables = &finder->tables;

	if (page->stored == &generated_code) {
		memory_of(finder)->generated_start = page->tableless.start;
		memory_of(finder)->generated_size = page->tableless.size;
	} else if (page->stored && READ_ONCE(page->stored->is_pending)) {
		finder->context->end = END_TABLE_NOT_READY;
	}
	if (!memcmp(&tables->tableless[0], &page->tableless, sizeof(page->tableless)))
		return;
	tables->tableless[1] = tables->tableless[0];
	tables->tableless[0] = page->tableless;
}

static __always_inline struct code_page *new_page(struct rule_finder *finder, unsigned long address,
						  struct address_space *mapping,
						  struct stored_file *stored, bool may_cache)
{
	struct table_finder *tables = &finder->tables;
	const u64 key = page_key(tables, address);
	struct code_page *page = &tables->uncached;

	if (may_cache && tables->cache && (!mapping || mapping == &mapping->host->i_data))
		page = cached_page(tables, key);
	page->key = key;
	page->address_space = finder->address_space;
	page->generation = tables->generation;
	page->mapping = mapping;
	page->stored = stored;
	page->table = NULL;
	return page;
}

static struct address_range extent_of(const struct cached_vma *vma, unsigned long address)
{
	return vma ? vma->range : (struct address_range){ address & PAGE_MASK, PAGE_SIZE };
}

/* The VMA's extent spares the later frames in this code their lookups. */
static noinline const struct code_page *page_without_table(struct rule_finder *finder,
							   unsigned long address,
							   struct address_space *mapping,
							   struct stored_file *stored,
							   bool may_cache)
{
	const struct cached_vma *vma =
		recall_vma(&finder->tables, address) ?: look_up_vma(finder, address, LACKS_EXTENT);
	struct code_page *page;

	if (!stored)
		finder->context->end = END_TABLE_NOT_READY;
	if (!stored && finder->tables.cache)
		request_tables(address);
	may_cache = may_cache && vma && stored && !READ_ONCE(stored->retry_at);
	page = new_page(finder, address, mapping, stored, may_cache);
	page->tableless = extent_of(vma, address);
	return page;
}

static __always_inline const struct code_page *
page_of_file(struct rule_finder *finder, unsigned long address, struct address_space *mapping,
	     struct stored_file *stored, unsigned long bias, bool may_cache)
{
	/* Pairs with the release in store_settle(). */
	const struct unwind_table *table = stored ? smp_load_acquire(&stored->table) : NULL;
	struct address_range gap;
	struct code_page *page;

	if (unlikely(!table || table->word_size != finder->word_size))
		return page_without_table(finder, address, mapping, stored, may_cache);
	page = new_page(finder, address, mapping, stored, may_cache);
	gap = (struct address_range){ table->gap_start + bias, table->gap_size };
	if (unlikely(is_within(gap, address & PAGE_MASK) && is_within(gap, address | ~PAGE_MASK))) {
		page->tableless = gap;
		return page;
	}
	page->table = table;
	page->bias = bias;
	page->salt = (bias + finder->tables.stamp) * stored->salt;
	return page;
}

static __always_inline struct stored_file *stored_file_of(struct address_space *mapping)
{
	const struct file_identity identity = identity_of(mapping);

	return find_stored_file(&identity);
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

/* Only a present page keeps a file from being unmapped without a trace. */
static noinline const struct code_page *ask_vma(struct rule_finder *finder, unsigned long address)
{
	const struct cached_vma *vma = recall_vma(&finder->tables, address);
	struct code_page *page;

	if (!vma || (vma->mapping && !has_witness(vma)))
		vma = look_up_vma(finder, address, LACKS_FILE);
	if (vma && vma->mapping)
		return page_of_file(finder, address, vma->mapping, stored_file_of(vma->mapping),
				    vma->bias, vma->witness);
	page = new_page(finder, address, NULL, vma && vma->is_executable ? &generated_code : NULL,
			vma);
	page->tableless = extent_of(vma, address);
	return page;
}

/* Its pages have no owner, like those that are absent. */
static noinline const struct code_page *look_near_vdso(struct rule_finder *finder,
						       unsigned long address, bool is_present)
{
	const unsigned long start = (unsigned long)current->mm->context.vdso;
	const struct file_identity identity = { .number = vdso_id(current->mm) };
	struct stored_file *stored = find_stored_file(&identity);

	if (stored ? address - start >= stored->image_size : !is_present)
		return ask_vma(finder, address);
	return page_of_file(finder, address, NULL, stored, start, true);
}

bool is_generated_code(struct memory *memory, unsigned long ip)
{
	struct page_owner owner;

	if (in_generated_code(memory, ip))
		return true;
	if (user_page_owner(ip, &owner) != PAGE_IS_CODE)
		return false;
	memory->code_page = ip & PAGE_MASK;
	return owner.is_anonymous;
}

const struct code_page *look_up_page(struct rule_finder *finder, unsigned long address)
{
	struct table_finder *tables = &finder->tables;
	struct page_owner owner;
	enum page_kind kind;

	if (is_within(tables->tableless[0], address) || is_within(tables->tableless[1], address))
		return NULL;
	if (unlikely(!may_work(finder, PAGE_WORK))) {
		tables->is_on = false;
		return NULL;
	}

	kind = user_page_owner(address, &owner);
	if (likely(owner.mapping)) {
		memory_of(finder)->code_page = address & PAGE_MASK;
		return page_of_file(finder, address, owner.mapping, stored_file_of(owner.mapping),
				    bias_of(&owner, address), true);
	}
	if (kind != PAGE_IS_CODE && kind != PAGE_IS_ABSENT)
		return NULL;
	if (!owner.is_anonymous &&
	    address - (unsigned long)current->mm->context.vdso < LARGEST_VDSO)
		return look_near_vdso(finder, address, kind == PAGE_IS_CODE);
	return ask_vma(finder, address);
}
