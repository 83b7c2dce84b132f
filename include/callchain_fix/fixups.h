/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of fixups: which ones act, why the others do not, and what each has done. */
#ifndef CALLCHAIN_FIX_FIXUPS_H
#define CALLCHAIN_FIX_FIXUPS_H

#include <linux/bits.h>
#include <linux/kconfig.h>
#include <linux/types.h>

enum hook_id {
	HOOK_GET_CALLCHAIN,
	HOOK_KERNEL_WALK,
	HOOK_USER_WALK,
	HOOK_USER_REGS,
	HOOK_COPY_FROM_USER,
	HOOK_SAVE_USER_STACK,
	HOOK_DEFER_STACK,
	/* On arm64 these two come with HOOK_USER_WALK. */
	HOOK_OUTPUT_FORWARD,
	HOOK_OUTPUT_BACKWARD,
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

#endif
