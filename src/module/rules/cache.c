// SPDX-License-Identifier: GPL-2.0-only
/* The cache of rules. Only the outermost walk of a CPU uses it, so it needs no lock. */
#include <linux/hash.h>
#include <linux/string.h>

#include <callchain_fix/rule_cache.h>

#define MAX_PROBES 4
#define REGION_SHIFT 10
/* After this many failures in a row, a region is left out of 1, 2, 4 and up to 32 scans. */
#define PATIENCE 4
#define MAX_FAILURES (PATIENCE + 5)

static unsigned int words_for(unsigned int lines)
{
	return DIV_ROUND_UP(offsetof(struct cache_entry, lines) + lines * sizeof(s32), sizeof(u64));
}

static u32 hash_place(u64 address_space, unsigned long place, unsigned int bits)
{
	return hash_32(place + address_space * GOLDEN_RATIO_32, bits);
}

const struct cache_entry *cache_lookup(const struct rule_cache *cache, u64 address_space,
				       const struct scan_site *site)
{
	unsigned int at = cache->buckets[hash_place(address_space, site->ip, CACHE_BUCKET_BITS)];
	int i;

	for (i = 0; at && i < MAX_PROBES; i++) {
		const struct cache_entry *entry = (const void *)&cache->words[at];

		if (entry->address_space == address_space &&
		    !__builtin_memcmp(&entry->site, site, sizeof(*site)))
			return entry;
		at = entry->older;
	}
	return NULL;
}

struct cache_entry *cache_begin(struct rule_cache *cache, u64 address_space,
				const struct scan_site *site, struct memory *memory)
{
	struct cache_entry *entry;

	if (!cache->used || cache->used + words_for(MAX_EVIDENCE_LINES) > cache->size) {
		memset(cache->buckets, 0, sizeof(cache->buckets));
		cache->used = 1;
	}
	entry = (void *)&cache->words[cache->used];
	entry->address_space = address_space;
	entry->site = *site;
	memory->absent_page = 0;
	memory->evidence = (struct evidence){
		.lines = entry->lines, .room = MAX_EVIDENCE_LINES, .ip = site->ip,
	};
	restart_evidence(memory);
	return entry;
}

void cache_insert(struct rule_cache *cache, struct cache_entry *entry, bool found,
		  struct memory *memory)
{
	const unsigned long ip = entry->site.ip;
	u16 *bucket = &cache->buckets[hash_place(entry->address_space, ip, CACHE_BUCKET_BITS)];
	struct evidence *evidence = &memory->evidence;

	entry->absent_page = !found || entry->rule.origin.from_entry ? memory->absent_page : 0;
	/* A stale failure costs only a repair, so it rests on its first line, which is cheap. */
	if (!found) {
		restart_evidence(memory);
		has_code(memory, ip);
	}
	evidence->lines = NULL;
	if (!evidence->count || evidence->count > evidence->room)
		return;

	entry->line_count = evidence->count;
	entry->hash = evidence->hash;
	entry->older = *bucket;
	*bucket = cache->used;
	cache->used += words_for(entry->line_count);
}

static struct failing_region *region_of(struct rule_cache *cache, u64 address_space,
					unsigned long ip)
{
	u32 hash = hash_place(address_space, ip >> REGION_SHIFT, CACHE_REGION_BITS + 16);
	struct failing_region *region = &cache->regions[hash >> 16];

	if (region->tag != (u16)hash)
		*region = (struct failing_region){ .tag = hash };
	return region;
}

void cache_note_scan(struct rule_cache *cache, u64 address_space, unsigned long ip, bool found)
{
	struct failing_region *region = region_of(cache, address_space, ip);

	region->failures = found ? 0 : min(region->failures + 1, MAX_FAILURES);
	region->skips = region->failures < PATIENCE ? 0 : 1 << (region->failures - PATIENCE);
}

bool cache_backs_off(struct rule_cache *cache, u64 address_space, unsigned long ip)
{
	struct failing_region *region = region_of(cache, address_space, ip);

	if (!region->skips)
		return false;
	region->skips--;
	return true;
}
