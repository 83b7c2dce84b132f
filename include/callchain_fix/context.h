/* SPDX-License-Identifier: GPL-2.0-only */
/* What a walk is to do with one stack, and what its fixups have done. */
#ifndef CALLCHAIN_FIX_CONTEXT_H
#define CALLCHAIN_FIX_CONTEXT_H

#include <callchain_fix/allowance.h>
#include <callchain_fix/fixups.h>
#include <callchain_fix/stack_end.h>

struct scan;
struct user_walk;

enum walk_mode {
	MODE_REPAIR,
	/* Count what would be repaired, and change nothing. */
	MODE_DRY_RUN,
	/* Walk even though no fixup is active. */
	MODE_SELF_TEST,
};

/* What a walk has had to do without. */
enum shortage {
	LACKS_SCAN = BIT(0),
	/* The VMA of a page whose file is known. It would only have spared lookups. */
	LACKS_EXTENT = BIT(1),
	/* The VMA of an absent or private page, which alone tells its file. */
	LACKS_FILE = BIT(2),
};

/*
 * The masks are of BIT(fixup_id). @active and @mode are read once, so a parameter that changes
 * during a walk does not change that walk.
 */
struct walk_context {
	unsigned long active, repaired, gave_up;
	enum walk_mode mode : 8;
	/* Of enum shortage. If it is not 0, a second walk could find more. */
	u8 starved;
	/* While a user stack is walked, the last cause of an early end that has been met. */
	enum stack_end end : 8;
	struct spending spending;
	/* These are this walk's own, until it ends. */
	struct scan *scan;
	struct user_walk *user;
};

static __always_inline bool fixup_on(const struct walk_context *context, enum fixup_id id)
{
	return arch_has(id) && context->active & BIT(id);
}

static inline bool walk_is_wanted(const struct walk_context *context, unsigned long fixups)
{
	return context->active & fixups || context->mode == MODE_SELF_TEST;
}

static inline void fixup_repaired(struct walk_context *context, enum fixup_id id)
{
	context->repaired |= BIT(id);
}

static inline void fixup_gave_up(struct walk_context *context, enum fixup_id id)
{
	context->gave_up |= BIT(id);
}

#endif
