/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tables as a source of rules. Each CPU remembers the pages that it has looked up. Such an
 * entry holds, and its pointers are alive, as long as no page has left the process and the store
 * has not changed.
 */
#ifndef CALLCHAIN_FIX_FIND_TABLE_H
#define CALLCHAIN_FIX_FIND_TABLE_H

#include <arch/machine.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/table_store.h>

static __always_inline void begin_tables(struct rule_finder *finder)
{
	struct table_finder *tables = &finder->tables;
	struct mm_struct *mm = current->mm;
	const u64 mappings = ((u64)READ_ONCE(mm->map_count) << 32) + READ_ONCE(mm->exec_vm);

	tables->is_on = fixup_on(finder->context, FIXUP_UNWIND_TABLES);
	tables->stamp = (finder->address_space * tables->secret + mappings) * tables->secret;
	/* Neither ever falls, so the sum is the same only if both are. */
	tables->generation = unmap_count(mm, tables->generation) + atomic64_read(&store_changes);
	/* What the walk finds must be no older than these numbers. */
	smp_rmb();
	tables->salts[0] = tables->stamp;
	tables->tableless[0].size = 0;
	tables->tableless[1].size = 0;
}

static __always_inline u64 page_key(const struct table_finder *tables, unsigned long address)
{
	return address / PAGE_SIZE + tables->stamp;
}

static __always_inline struct code_page *cached_page(const struct table_finder *tables, u64 key)
{
	return &tables->cache->pages[hash_32(key, PAGE_CACHE_BITS)];
}

/*
 * A write to a file takes no page from those who map it. No pointer is read from the inode, since
 * a faulty driver can map a file's pages without holding that file.
 */
static __always_inline bool still_holds(const struct rule_finder *finder,
					const struct code_page *page)
{
	const struct inode *inode = container_of(page->mapping, struct inode, i_data);

	return page->generation == finder->tables.generation &&
	       page->address_space == finder->address_space &&
	       (!page->mapping || (ctime_of(inode) == page->stored->identity.ctime &&
				   !mapping_writably_mapped(page->mapping)));
}

/* What this CPU knows of the page at @address, or NULL. There is a cache. No function is called. */
static __always_inline const struct code_page *recall_page(const struct rule_finder *finder,
							   unsigned long address)
{
	const u64 key = page_key(&finder->tables, address);
	const struct code_page *page = cached_page(&finder->tables, key);

	return likely(page->key == key && still_holds(finder, page)) ? page : NULL;
}

static __always_inline void note_table(struct table_finder *tables, const struct code_page *page)
{
	note_use(page->stored);
	tables->salts[1] = tables->salts[0];
	tables->salts[0] = page->salt;
}

/* Asks the page tables, and requests an unknown file. NULL also means that there is no table. */
const struct code_page *look_up_page(struct rule_finder *finder, unsigned long address);
void note_tableless(struct rule_finder *finder, const struct code_page *page);

/* The page at @address if it has a table, or NULL. It is valid until the next call. */
static __always_inline const struct code_page *find_table(struct rule_finder *finder,
							  unsigned long address)
{
	struct table_finder *tables = &finder->tables;
	const struct code_page *page = tables->cache ? recall_page(finder, address) : NULL;

	if (unlikely(!page)) {
		page = look_up_page(finder, address);
		if (!page)
			return NULL;
	}
	if (unlikely(!page->table)) {
		note_tableless(finder, page);
		return NULL;
	}
	note_table(tables, page);
	return page;
}

static __always_inline struct table_rule rule_in_page(const struct code_page *page,
						      unsigned long address)
{
	return table_rule_at(page->table, address - page->bias);
}

#endif
