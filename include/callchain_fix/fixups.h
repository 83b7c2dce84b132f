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

enum fixup_id {
	FIXUP_KERNEL_IP,
	FIXUP_DUPLICATE_TOP,
	FIXUP_JIT_FRAMES,
	FIXUP_URETPROBE,
	FIXUP_KRETPROBE,
	FIXUP_PROBE_FRAMES,
	FIXUP_FEXIT_REPEAT,
	FIXUP_SYSCALL_STACK,
	FIXUP_KERNEL_CALLER,
	FIXUP_USER_REGS,
	FIXUP_USER_CALLER,
	FIXUP_SIGNAL_FRAMES,
	FIXUP_UPROBE_STEP,
	FIXUP_STACK_DUMP,
	FIXUP_FAST_UNWIND,
	FIXUP_FRAMELESS,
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
	if (id == FIXUP_FRAMELESS)
		return IS_ENABLED(CONFIG_X86_64);
	return IS_ENABLED(CONFIG_X86) || (id != FIXUP_FAST_UNWIND && id != FIXUP_STACK_DUMP);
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
