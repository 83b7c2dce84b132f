/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of fixups: which ones act, why the others do not, and what each has done. */
#ifndef CALLCHAIN_FIX_FIXUPS_H
#define CALLCHAIN_FIX_FIXUPS_H

#include <linux/bits.h>
#include <linux/percpu.h>
#include <linux/types.h>

struct scan;
struct scan_cache;

/* Task, softirq, interrupt and NMI. */
#define NESTED_WALKS 4

enum hook_id {
	HOOK_GET_CALLCHAIN,
	HOOK_KERNEL_WALK,
	HOOK_USER_WALK,
	HOOK_USER_REGS,
	HOOK_COPY_FROM_USER,
	HOOK_COUNT,
	/* For a fixup that only changes how the others walk. */
	HOOK_NONE = HOOK_COUNT
};

enum fixup_id {
#define FIXUP(id, ...) FIXUP_##id,
#include <callchain_fix/fixup_list.h>
#undef FIXUP
	FIXUP_COUNT
};

enum fixup_state {
	FIXUP_OFF,
	FIXUP_ACTIVE,
	FIXUP_NOT_NEEDED,
	FIXUP_UNSUPPORTED,
	FIXUP_CONFLICT,
};

struct fixup_status {
	enum fixup_state state;
	char reason[160];
};

enum walk_mode {
	MODE_REPAIR,
	/* Count what would be repaired, and change nothing. */
	MODE_DRY_RUN,
	/* Walk even though no fixup is active. */
	MODE_SELF_TEST,
};

/*
 * What the fixups did to one stack, as masks of BIT(fixup_id). @active and @mode are read once,
 * so a parameter that changes during a walk does not change that walk.
 */
struct walk_context {
	unsigned long active;
	unsigned long repaired;
	unsigned long gave_up;
	enum walk_mode mode;
	/* How many walks this one has interrupted. */
	u8 nesting;
	/* frameless has spent its budget, so the stack depends on what its cache holds. */
	bool starved;
	/* This walk's own, until it ends. */
	struct scan *scan;
	/* NULL if this walk has interrupted another. */
	struct scan_cache *cache;
};

/* A fixup's answer when it is asked for the caller of a frame. */
enum step {
	STEP_NOT_MINE,
	STEP_TAKEN,
	/* The frame pointer leads there. */
	STEP_FRAMED,
	STEP_END,
};

struct counters {
	unsigned long stacks, compared, mismatched;
	unsigned long repaired[FIXUP_COUNT];
	unsigned long gave_up[FIXUP_COUNT];
};

DECLARE_PER_CPU(struct counters, counters);
extern unsigned long active_fixups;
/* Those that this kernel needs and has the symbols for, whether or not they are on. */
extern unsigned long possible_fixups;

int fixups_init(void);
void fixups_exit(void);
const char *fixup_name(enum fixup_id id);
struct fixup_status fixup_status(enum fixup_id id);

/* Constant, so that no call of a fixup that is not built remains. */
static __always_inline bool arch_has(enum fixup_id id)
{
	unsigned long mask = 0;

#define FIXUP(id, name, preset, hook, built, ...) (mask |= (built) ? BIT(FIXUP_##id) : 0);
#include <callchain_fix/fixup_list.h>
#undef FIXUP
	return mask & BIT(id);
}

static __always_inline unsigned long fixups_of(enum hook_id wanted)
{
	unsigned long mask = 0;

#define FIXUP(id, name, preset, hook, ...) (mask |= HOOK_##hook == wanted ? BIT(FIXUP_##id) : 0);
#include <callchain_fix/fixup_list.h>
#undef FIXUP
	return mask;
}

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
