/* SPDX-License-Identifier: GPL-2.0-only */
/* frameless, as the user walk and the table of fixups see it. */
#ifndef CALLCHAIN_FIX_FRAMELESS_H
#define CALLCHAIN_FIX_FRAMELESS_H

#include <callchain_fix/user_walk.h>

/* For one stack: instructions decoded, and a share for the code that is read again. */
#define FRAMELESS_BUDGET 8192

/* Gets the memory of every CPU, unless it has it. Nothing gives it back before frameless_exit(). */
int frameless_allocate(void);
void frameless_exit(void);

enum step frameless_step(struct user_walk *walk);
/* As fast_unwind_callers(), for the frames whose rules are in the cache. */
bool fast_unwind_frameless(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);

static __always_inline bool is_frameless(const struct user_walk *walk)
{
	return fixup_on(walk->context, FIXUP_FRAMELESS) && walk->word_size == sizeof(u64);
}

#endif
