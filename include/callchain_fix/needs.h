/* SPDX-License-Identifier: GPL-2.0-only */
/* What each fixup needs of the kernel. Each architecture has its table. */
#ifndef CALLCHAIN_FIX_NEEDS_H
#define CALLCHAIN_FIX_NEEDS_H

#include <callchain_fix/fixups.h>
#include <callchain_fix/symbols.h>

struct fixup_needs {
	/* Made of NEEDS(). */
	u64 symbols;
	/* Set if the kernel's architecture or configuration rules the fault out. */
	const char *not_needed;
	/* Set if the fault exists, and the architecture lacks the fixup. */
	const char *unsupported;
};

static_assert(SYMBOL_COUNT <= 64);

#define NEEDS(symbol) BIT_ULL(SYMBOL_##symbol)
#define ONLY_WITH(option) \
	.not_needed = (IS_ENABLED(CONFIG_##option) ? NULL : "the kernel lacks CONFIG_" #option)
#define ONLY_X86_64 "it reads only the code of x86-64"
#define NEVER_DEFERS "this kernel defers no user stack"
#define ALL_REGS_SAMPLED "this kernel samples all of the user's registers"

/* The symbols that every fixup of a hook needs, and what each needs besides. */
extern const u64 hook_needs[HOOK_COUNT + 1];
extern const struct fixup_needs fixup_needs[FIXUP_COUNT];

#endif
