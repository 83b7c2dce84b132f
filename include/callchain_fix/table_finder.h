/* SPDX-License-Identifier: GPL-2.0-only */
/* The tables as a source of rules: from an address of the current process to its file's table. */
#ifndef CALLCHAIN_FIX_TABLE_FINDER_H
#define CALLCHAIN_FIX_TABLE_FINDER_H

#include <callchain_fix/table.h>

#define RETURN_CACHE_BITS 11
#define CACHED_VMAS 16

struct address_space;
struct rule_finder;

struct address_range {
	unsigned long start, size;
};

/* A table, where the process has mapped its file. */
struct mapped_table {
	/* The only one that is known to be the file's: a file can be mapped in part. */
	unsigned long page;
	const struct unwind_table *table;
	/* Only compared. */
	const struct address_space *mapping;
	/* An address, less its offset in the file. */
	unsigned long bias;
	/* A secret of this table, this bias and the process's present mappings together. */
	u64 salt;
};

/*
 * The rules of return addresses that have passed all checks. A key is the address plus the salt of
 * its table, so an entry is found only by a walk that has seen that file in that place.
 */
struct return_cache {
	u64 keys[1 << RETURN_CACHE_BITS];
	struct table_rule rules[1 << RETURN_CACHE_BITS];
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
	/* Stands for the process and its present mappings. */
	u64 stamp;
	/* What this walk has met, the latest first. */
	struct mapped_table recent[2];
	struct address_range tableless[2];

	/* The rest outlives a walk. Only a CPU's outermost walk has @cache, and uses the VMAs. */
	struct return_cache *cache;
	u64 secret;
	struct cached_vma vmas[CACHED_VMAS];
	unsigned int oldest_vma;
};

static __always_inline bool is_within(struct address_range range, unsigned long address)
{
	return address - range.start < range.size;
}

/* Valid until the next call. Without a table, the file is asked for if it is unknown. */
const struct mapped_table *find_table(struct rule_finder *finder, unsigned long address);

static __always_inline struct table_rule mapped_rule_at(const struct mapped_table *mapped,
							 unsigned long address)
{
	return table_rule_at(mapped->table, address - mapped->bias);
}

/* What is known of the VMA at @address, which may be out of date by a second, or NULL. */
const struct cached_vma *recall_vma(const struct table_finder *tables, unsigned long address);
/*
 * The VMA at @address as it is now, or NULL if there is none or its lock is not to be had. Its
 * mapping may be read until the walk ends.
 */
const struct cached_vma *look_up_vma(struct rule_finder *finder, unsigned long address);

#endif
