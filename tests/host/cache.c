// SPDX-License-Identifier: GPL-2.0-only
/* The cache of rules never changes a stack, and makes a repeated one cheap. */
#include <process.h>
#include <property.h>

#define CALLER (TEXT + 0x7000)
#define OTHER_CALLER (CALLER + 0x40)
#define ABSENT_PAGE 3

/* Gives the address of the last instruction of a function of @size no-ops at @ip. */
static unsigned long begin(unsigned long ip, unsigned int size)
{
	const unsigned long callers[] = { CALLER, 0, OTHER_CALLER };

	process_reset(8);
	empty_cache();
	process.frameless = below(2);
	process.scans_alone = true;
	process.ip = ip;
	process.sp = STACK + 8;
	memcpy(at(process.sp), callers, sizeof(callers));
	memcpy(at(CALLER - 2), "\xff\xd0\xf4", 3);
	memcpy(at(OTHER_CALLER - 2), "\xff\xd0\xf4", 3);
	memset(at(ip), 0x90, size);
	*at(ip + size) = 0xc3;
	return ip + size;
}

static unsigned long caller(void)
{
	struct stack stack = walk_process();

	return stack.count > 1 ? stack.frames[1] : 0;
}

static void rewritten_code_gets_a_new_rule(void)
{
	unsigned int size = 2 + below(400);
	unsigned long end = begin(TEXT + below(3 * PAGE_SIZE), size);

	EXPECT(caller() == CALLER);
	/* A short rule is free, so here only the cache can give it. */
	process.denied = true;
	EXPECT(caller() == CALLER);

	memcpy(at(end - 2 - below(size - 1)), "\x59\x59", 2);
	EXPECT(!caller());
	process.denied = false;
	EXPECT(caller() == OTHER_CALLER);
}

static void another_process_has_no_entry(void)
{
	begin(TEXT + below(PAGE_SIZE), below(100));
	EXPECT(caller() == CALLER);
	process.id++;
	process.denied = true;
	EXPECT(!caller());
}

static void failure_is_cheap_until_its_page_comes(void)
{
	begin(TEXT + ABSENT_PAGE * PAGE_SIZE - 300 - below(100), 400);
	process.pages[ABSENT_PAGE] = PAGE_IS_ABSENT;
	EXPECT(!caller() && bytes_read > 300);
	/* The first instruction may lie across two lines, and the word at sp is read too. */
	EXPECT(!caller() && bytes_read < 3 * CODE_LINE);
	process.pages[ABSENT_PAGE] = PAGE_IS_CODE;
	EXPECT(caller() == CALLER);
}

static void failing_region_is_seldom_scanned(void)
{
	struct rule_cache *cache = calloc(1, sizeof(*cache));
	const unsigned long region = below(1 << 20) * PAGE_SIZE;
	unsigned int scans = 0;

	for (int i = 0; i < 1000; i++) {
		if (cache_backs_off(cache, seed, region + below(1024)))
			continue;
		cache_note_scan(cache, seed, region + below(1024), false);
		scans++;
	}
	EXPECT(scans > 25 && scans < 40);
	cache_note_scan(cache, seed, region, true);
	EXPECT(!cache_backs_off(cache, seed, region));
	free(cache);
}

int main(void)
{
	for_seeds(2000, rewritten_code_gets_a_new_rule);
	for_seeds(200, another_process_has_no_entry);
	for_seeds(200, failure_is_cheap_until_its_page_comes);
	for_seeds(20, failing_region_is_seldom_scanned);
	return 0;
}
