/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The results of earlier scans of user code, in one cache for each CPU. Nothing reports that user
 * text has changed, so an entry names the lines of code that it rests on, and holds only while they
 * have the same hash.
 */
#ifndef CALLCHAIN_FIX_RULE_CACHE_H
#define CALLCHAIN_FIX_RULE_CACHE_H

#include <callchain_fix/find_rule.h>

#define CACHE_BUCKET_BITS 10
#define CACHE_REGION_BITS 8
/* A rule that rests on more is not kept. */
#define MAX_EVIDENCE_LINES 128

struct cache_entry {
	/* The process is in the key, or timing would tell that another has the same code. */
	u64 address_space;
	struct scan_site site;
	u64 hash;
	/* Code that the scan could not read, and that may give a better rule once it has come. */
	unsigned long absent_page;
	struct unwind_rule rule;
	u16 decoded, older, line_count;
	/* Each as its distance in lines from that of the site. */
	s32 lines[];
};

/* Entries are laid end to end, and all are dropped when it is full. All zero but @size is empty. */
struct rule_cache {
	/* Places in @words; 0 is none. */
	u16 buckets[1 << CACHE_BUCKET_BITS];
	/* Stretches of code in which the last scans have failed. */
	struct failing_region { u16 tag; u8 failures, skips; } regions[1 << CACHE_REGION_BITS];
	unsigned int used, size;
	u64 words[];
};

const struct cache_entry *cache_lookup(const struct rule_cache *cache, u64 address_space,
				       const struct scan_site *site);

/* @ip is the caller's own, so that no speculation reads at another process's address. */
static inline bool cache_entry_holds(const struct cache_entry *entry, unsigned long ip,
				     struct memory *memory)
{
	return lines_have_hash(memory, ip, entry->lines, entry->line_count, entry->hash) &&
	       !(entry->absent_page && has_code(memory, entry->absent_page));
}

/* These two go around a scan, whose evidence @memory collects in the entry. */
struct cache_entry *cache_begin(struct rule_cache *cache, u64 address_space,
				const struct scan_site *site, struct memory *memory);
void cache_insert(struct rule_cache *cache, struct cache_entry *entry, bool found,
		  struct memory *memory);

/* A timer never samples one address twice, so failures are also counted by region. */
void cache_note_scan(struct rule_cache *cache, u64 address_space, unsigned long ip, bool found);
bool cache_backs_off(struct rule_cache *cache, u64 address_space, unsigned long ip);

#endif
