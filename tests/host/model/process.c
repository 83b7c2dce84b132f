// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for the kernel under the module's user unwinder. */
#include <stdlib.h>

#include <callchain_fix/hotspot.h>
#include <callchain_fix/path_search.h>
#include <arch/user_memory.h>
#include <process.h>
#include <property.h>

/* Small, so that it often fills. */
#define CACHE_WORDS 1024

struct process process;
unsigned long bytes_read, device_bytes_read;
static struct rule_cache *cache;
static u64 java_sites[1 << JAVA_SITE_BITS];

enum page_kind user_page_kind(unsigned long address)
{
	return address - TEXT < sizeof(process.bytes) ?
	       process.pages[(address - TEXT) / PAGE_SIZE] :
							PAGE_IS_ABSENT;
}

bool read_user(void *to, unsigned long from, size_t size)
{
	if (!user_page_kind(from) || !user_page_kind(from + size - 1))
		return false;
	bytes_read += size;
	device_bytes_read += user_page_kind(from) == PAGE_IS_DEVICE ? size : 0;
	memcpy(to, at(from), size);
	return true;
}

bool allowance_draw(struct spending *spending)
{
	spending->decision = process.denied ? DENIED : UNLIMITED;
	return !process.denied;
}

bool is_restorer(struct user_walk *walk, unsigned long ip, unsigned long sp, bool interrupted)
{
	return false;
}

bool is_generated_code(struct memory *memory, unsigned long ip)
{
	return user_page_kind(ip) == PAGE_IS_CODE;
}

unsigned int fetch_kernel_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	abort();
}

long copy_from_kernel_nofault(void *to, const void *from, size_t size)
{
	abort();
}

void empty_cache(void)
{
	free(cache);
	cache = calloc(1, sizeof(*cache) + CACHE_WORDS * sizeof(u64));
	cache->size = CACHE_WORDS;
}

void process_reset(unsigned int word_size)
{
	const u64 id = process.id + 1;

	memset(&process, 0, sizeof(process));
	memset(process.bytes, 0xcc, STACK - TEXT);
	for (unsigned long page = TEXT; page <= DEVICE; page += PAGE_SIZE)
		process.pages[(page - TEXT) / PAGE_SIZE] =
			page < STACK ? PAGE_IS_CODE : page < DEVICE ? PAGE_IS_DATA : PAGE_IS_DEVICE;
	process.word_size = word_size;
	process.id = id;
	if (!cache)
		empty_cache();
}

struct stack walk_process(void)
{
	static struct path_search search;
	static struct scan scan;
	struct stack stack = {
		.context = { .spending.free = FREE_WORK(USER_ALLOWANCE), .scan = &scan },
	};
	struct user_walk walk = {
		.frame = {
			.ip = process.ip, .interrupted = true,
			.regs = { { [GPR_SP] = process.sp, [GPR_FP] = process.fp }, ALL_REGISTERS },
		},
		.finder = {
			.context = &stack.context, .cache = process.uncached ? NULL : cache,
			.search = process.frameless ? &search : NULL, .address_space = process.id,
			.word_size = process.word_size, .kernel_fp = process.fp,
			.budget = process.frameless ? STACK_SEARCH_BUDGET : STACK_SCAN_BUDGET,
		},
		.context = &stack.context,
		.stepper = BIT(process.frameless ? FIXUP_FRAMELESS : FIXUP_USER_CALLER),
	};

	bytes_read = 0;
	device_bytes_read = 0;
	memory_open(&scan.memory, process.word_size, 0);
	start_scanning(&walk);
	walk.finder.runtimes.is_on = process.frameless && !process.scans_alone;
	walk.finder.runtimes.java_sites = process.uncached ? NULL : java_sites;
	walk.finder.runtimes.secret = GOLDEN_RATIO_64;
	begin_runtimes(&walk.finder.runtimes, process.id, 0);
	walk.finder.runtimes.process->runtimes = process.runtimes;
	for (enum step step = STEPPED; step && stack.count < MAX_DEPTH;
	     step = step_to_caller(&walk))
		if (step == STEPPED)
			stack.frames[stack.count++] = walk.frame.ip;
	return stack;
}

struct stack walk_as_kernel(void)
{
	struct stack stack = { 1, { process.ip } };
	unsigned long fp = process.fp, ip;

	device_bytes_read = 0;
	while (stack.count < MAX_DEPTH &&
	       read_user_word(&ip, fp + process.word_size, process.word_size)) {
		unsigned long record = fp;

		if (!read_user_word(&fp, record, process.word_size))
			break;
		stack.frames[stack.count++] = ip;
	}
	return stack;
}

unsigned long expect_frames(const struct stack *truth)
{
	unsigned long gave_up = 0;

	for (int round = 0; round < 3; round++) {
		struct stack seen;

		process.uncached = !round;
		seen = walk_process();
		EXPECT(same_frames(&seen, truth));
		EXPECT(!device_bytes_read);
		gave_up |= seen.context.gave_up;
	}
	return gave_up;
}

bool same_frames(const struct stack *one, const struct stack *other)
{
	return one->count == other->count &&
	       !memcmp(one->frames, other->frames, one->count * sizeof(*one->frames));
}
