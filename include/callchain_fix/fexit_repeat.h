/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of fexit_repeat that is the same on every machine. */
#ifndef CALLCHAIN_FIX_FEXIT_REPEAT_H
#define CALLCHAIN_FIX_FEXIT_REPEAT_H

#include <callchain_fix/kernel_walk.h>

/* Functions that tail-call each other leave their trampolines in a row. */
#define MAX_TRAMPOLINES_IN_A_ROW 16

/* Moves the walk past a trampoline to @caller, if that was @found, and counts either outcome. */
static inline bool skip_to_caller(struct kernel_walk *walk, struct unwinder *caller, bool found)
{
	if (!found || !kretprobe_recover(walk, caller)) {
		fixup_gave_up(walk->context, FIXUP_FEXIT_REPEAT);
		return false;
	}
	walk->unwinder = *caller;
	fixup_repaired(walk->context, FIXUP_FEXIT_REPEAT);
	return true;
}

#endif
