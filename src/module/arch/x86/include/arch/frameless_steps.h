/* SPDX-License-Identifier: GPL-2.0-only */
/* What the careful and the fast steps of frameless share. */
#ifndef CALLCHAIN_FIX_X86_FRAMELESS_STEPS_H
#define CALLCHAIN_FIX_X86_FRAMELESS_STEPS_H

#include <arch/frame_rule.h>
#include <arch/recall.h>
#include <callchain_fix/frameless.h>

struct frameless_space {
	struct path_search searches[NESTED_WALKS];
	struct scan_cache cache;
};

DECLARE_PER_CPU(struct frameless_space *, frameless_space);

/* NULL if this walk has interrupted another. */
static __always_inline struct scan_cache *rules_of(const struct walk_context *context)
{
	return context->nesting ? NULL : &this_cpu_read(frameless_space)->cache;
}

/* Whether a rule takes the step that the kernel would take, by the record at the frame pointer. */
static __always_inline bool follows_record(const struct user_frame *frame, unsigned long slot,
					   struct register_rule slot_rule,
					   struct register_rule fp_rule)
{
	return slot == frame->fp + sizeof(long) && fp_rule.loaded && !fp_rule.addend &&
	       !slot_rule.loaded && fp_rule.base == slot_rule.base &&
	       fp_rule.offset == slot_rule.offset - (s32)sizeof(long);
}

/* The rule says that the frame pointer is the caller's, and yet it points into this frame. */
static __always_inline bool passes_over_fp(const struct user_frame *frame, unsigned long slot,
					   struct register_rule fp_rule)
{
	return !fp_rule.loaded && frame->fp >= frame->sp && frame->fp < slot;
}

/* A path from a prologue can run off its function's end, and into the next one. */
static __always_inline bool may_be_next_entry(const struct user_frame *frame,
					      struct rule_origin origin)
{
	return frame->interrupted && origin.from_entry && !IS_ALIGNED(frame->sp, STACK_ALIGNMENT);
}

#endif
