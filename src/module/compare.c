// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compares the module's walk with the kernel's, for dry_run and the self-test. Both store into the
 * caller's buffer in turn, and only a hash of each is kept, so depth costs no memory.
 */
#include <linux/jhash.h>

#include <callchain_fix/compare.h>

/* A thread that keeps flipping a word between the walks would get this far once in 2^31 times. */
#define MAX_ROUNDS 16

/* When these give up they may end the chain. The others leave the kernel's answer. */
#define CHAIN_ENDERS (BIT(FIXUP_JIT_FRAMES) | BIT(FIXUP_KRETPROBE) | BIT(FIXUP_URETPROBE))

/* Of the frames from index @first on. */
static u32 hash_frames(const struct perf_callchain_entry *entry, unsigned int first)
{
	return jhash2((const u32 *)&entry->ip[first],
		      (entry->nr - first) * (sizeof(u64) / sizeof(u32)), 0);
}

static void drop_frames(struct perf_callchain_entry_ctx *chain, unsigned int first)
{
	chain->nr -= chain->entry->nr - first;
	chain->entry->nr = first;
}

enum comparison compare_walks(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
			      struct pt_regs *regs, struct tally *tally)
{
	const unsigned int first = chain->entry->nr;
	u32 own, stock, last_own = 0, last_stock = 0;
	bool walked;
	int i;

	/* Another thread can change a stack between two walks, so a difference must repeat. */
	for (i = 0; i < MAX_ROUNDS; i++) {
		drop_frames(chain, first);
		walked = own_walk(hook, chain, regs, tally);
		own = hash_frames(chain->entry, first);

		drop_frames(chain, first);
		stock_walk(hook, chain, regs);
		if (!walked || tally->repaired || tally->gave_up & CHAIN_ENDERS)
			return WALKS_NOT_COMPARED;
		stock = hash_frames(chain->entry, first);
		if (own == stock)
			return WALKS_AGREE;
		if (i && (own != last_own || stock != last_stock))
			return WALKS_NOT_COMPARED;
		last_own = own;
		last_stock = stock;
	}
	return WALKS_DIFFER;
}
