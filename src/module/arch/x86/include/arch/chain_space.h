/* SPDX-License-Identifier: GPL-2.0-only */
/* Stores frames directly, for loops that may call no function. */
#ifndef CALLCHAIN_FIX_X86_CHAIN_SPACE_H
#define CALLCHAIN_FIX_X86_CHAIN_SPACE_H

#include <linux/perf_event.h>

/* The unused part of a chain. Frames that are written there count only after keep_frames(). */
struct space {
	u64 *next, *end;
};

static __always_inline struct space space_in(const struct perf_callchain_entry_ctx *chain)
{
	u64 *next = &chain->entry->ip[chain->entry->nr];
	bool full = chain->nr >= chain->max_stack || chain->contexts_maxed;

	return (struct space){ next, full ? next : next + (chain->max_stack - chain->nr) };
}

static __always_inline void keep_frames(struct perf_callchain_entry_ctx *chain, struct space space)
{
	u64 total = space.next - chain->entry->ip;

	chain->nr += total - chain->entry->nr;
	chain->entry->nr = total;
}

#endif
