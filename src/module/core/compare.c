// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compares the module's walks, without and with fast_unwind, with the kernel's, for dry_run and the
 * self-test. They store into the caller's buffer in turn, and only a hash of each is kept.
 */
#include <linux/jhash.h>

#include <callchain_fix/accounting.h>
#include <callchain_fix/compare.h>

/* A thread that keeps flipping a word between the walks would get this far once in 2^31 times. */
#define MAX_ROUNDS 16

/* When these give up they may leave out a trampoline. The others leave the kernel's answer. */
#define TRAMPOLINE_FIXUPS (BIT(FIXUP_KRETPROBE) | BIT(FIXUP_URETPROBE))

/* Of the frames from index @first on. */
static u32 hash_frames(const struct perf_callchain_entry *entry, unsigned int first)
{
	return jhash2((const u32 *)&entry->ip[first],
		      (entry->nr - first) * (sizeof(u64) / sizeof(u32)), 0);
}

static bool walk_again(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
		       unsigned int first, struct pt_regs *regs, struct walk_context *context)
{
	drop_frames(chain, first);
	context->spending.free = FREE_WORK(context->spending.allowance);
	return own_walk(hook, chain, regs, context);
}

enum comparison compare_walks(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
			      struct pt_regs *regs, struct walk_context *context)
{
	const unsigned int first = chain->entry->nr;
	u32 own, other, last_own = 0, last_other = 0;
	struct walk_context fast = *context;
	bool unchanged;
	int i;

	context->active &= ~BIT(FIXUP_FAST_UNWIND);
	/* Another thread can change a stack between two walks, so a difference must repeat. */
	for (i = 0; i < MAX_ROUNDS; i++) {
		unchanged = walk_again(hook, chain, first, regs, context) && !context->repaired &&
			    !(context->gave_up & TRAMPOLINE_FIXUPS);
		own = hash_frames(chain->entry, first);
		other = own;

		if (fixup_on(&fast, FIXUP_FAST_UNWIND)) {
			fast.spending = context->spending;
			walk_again(hook, chain, first, regs, &fast);
			context->spending = fast.spending;
			context->end = fast.end;
			other = hash_frames(chain->entry, first);
		}
		if (!i && hook == HOOK_USER_WALK && context->mode == MODE_DRY_RUN)
			count_stack_end(context->end, chain->entry, first);

		drop_frames(chain, first);
		stock_walk(hook, chain, regs);
		if (unchanged && other == own)
			other = hash_frames(chain->entry, first);

		if (other == own)
			return unchanged ? WALKS_AGREE : WALKS_NOT_COMPARED;
		if (context->starved || fast.starved || !allowance_draw(&context->spending) ||
		    (i && (own != last_own || other != last_other)))
			return WALKS_NOT_COMPARED;
		last_own = own;
		last_other = other;
	}
	return WALKS_DIFFER;
}
