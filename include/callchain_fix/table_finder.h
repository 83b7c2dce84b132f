/* SPDX-License-Identifier: GPL-2.0-only */
/* What a walk, and its CPU, keep in order to find the table for an address. */
#ifndef CALLCHAIN_FIX_TABLE_FINDER_H
#define CALLCHAIN_FIX_TABLE_FINDER_H

#include <callchain_fix/context.h>
#include <callchain_fix/table.h>

#define RETURN_CACHE_BITS 11
#define PAGE_CACHE_BITS 9
#define CACHED_VMAS 16

struct address_space;
struct rule_finder;
struct stored_file;

struct address_range {
	unsigned long start, size;
};

/* What one page of a process is: a file can be mapped in part, so it says nothing of the next. */
struct code_page {
	/* The page's address plus the finder's stamp, and the finder's other two numbers. */
	u64 key, address_space, generation;
	/* If there is a @mapping, a page of it was present, and @stored was its version. */
	struct address_space *mapping;
	struct stored_file *stored;
	const struct unwind_table *table;
	union {
		struct {
			/* An address, less its offset in the file. */
			unsigned long bias;
			/* A secret of the table, the bias and the stamp together. */
			u64 salt;
		};
		/* Without a table: the code around the page that has none either. */
		struct address_range tableless;
	};
};

struct table_cache {
	/*
	 * The rules of return addresses that have passed all checks. A key is the address plus
	 * the salt of its page, so only a walk that has seen that file in that place finds it.
	 */
	u64 keys[1 << RETURN_CACHE_BITS];
	struct table_rule rules[1 << RETURN_CACHE_BITS];
	struct code_page pages[1 << PAGE_CACHE_BITS];
};

struct cached_vma {
	u64 stamp;
	struct address_range range;
	unsigned long expires;
	/* NULL if it is anonymous or not executable. */
	struct address_space *mapping;
	unsigned long bias;
	/* A page that was present and the file's own, or 0. */
	unsigned long witness;
	bool is_executable;
};

struct table_finder {
	/* Cleared when the allowance denies a lookup. */
	bool is_on;
	/* A secret hash of the process and of the number and size of its mappings. */
	u64 stamp;
	/* Grows when a page leaves the process, and when the store changes. */
	u64 generation;
	/* The salts and the code without a table that this walk has met last, the latest first. */
	u64 salts[2];
	struct address_range tableless[2];
	/* For an answer that cannot be cached. */
	struct code_page uncached;

	/* The rest outlives a walk. Only a CPU's outermost walk has @cache, and uses the VMAs. */
	struct table_cache *cache;
	u64 secret;
	struct cached_vma vmas[CACHED_VMAS];
	unsigned int oldest_vma;
};

static __always_inline bool is_within(struct address_range range, unsigned long address)
{
	return address - range.start < range.size;
}

/* What is known of the VMA at @address, which may be out of date by a second, or NULL. */
const struct cached_vma *recall_vma(const struct table_finder *tables, unsigned long address);
/*
 * The VMA at @address as it is now, or NULL if there is none or its lock is not to be had. Its
 * mapping may be read until the walk ends. Without the lock, the walk's context gets @if_denied.
 */
const struct cached_vma *look_up_vma(struct rule_finder *finder, unsigned long address,
				     enum shortage if_denied);

#endif
