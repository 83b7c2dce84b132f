/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's unwinder for x86, with a way to take a step for it. */
#ifndef CALLCHAIN_FIX_X86_UNWINDER_H
#define CALLCHAIN_FIX_X86_UNWINDER_H

#include <asm/unwind.h>

/* May be copied, to try a step. */
struct unwinder {
	struct kernel_frame frame;
	/* Whether @state stands on @frame. If not, the next step starts it anew. */
	bool in_step;
	struct unwind_state state;
};

/* Most of the kernel's own text, with nothing in it that a fixup knows. */
extern struct text_range { unsigned long start, size; } plain_text;

bool is_other_plain_text(unsigned long ip);

/* Whether @ip is in compiled code, through which the kernel's unwinder returns rightly. */
static inline bool is_plain_text(unsigned long ip)
{
	return likely(ip - plain_text.start < plain_text.size) || is_other_plain_text(ip);
}

/* PEBS and IBS can pass registers that are all zero. */
static inline bool regs_are_empty(const struct pt_regs *regs)
{
	return !regs->ip;
}

static inline bool unwinder_is_lost(const struct unwinder *unwinder)
{
	return false;
}

/* Whether @regs came from a trap. Other registers only name a place on the current stack. */
bool regs_are_complete(const struct pt_regs *regs);
void unwinder_move_to(struct unwinder *unwinder, const struct kernel_frame *frame);
/* The frame's real return address is @ip. */
void unwinder_rename(struct unwinder *unwinder, unsigned long ip);
/* Whether the frame lies beyond the place that incomplete @regs name. */
bool unwinder_is_beyond(struct unwinder *unwinder, const struct pt_regs *regs);
/* Goes straight to that frame. Returns false if the stack does not prove where it is. */
bool unwinder_start_beyond(struct unwinder *unwinder, const struct pt_regs *regs);
/* Stores the frame and steps, until it is interrupted or not plain. @last was stored last. */
bool unwinder_store_plain(struct unwinder *unwinder, struct perf_callchain_entry_ctx *chain,
			  unsigned long *last);
/* To the caller whose address is in the stack slot @slot. The frame pointer is kept. */
bool unwinder_return_from(struct unwinder *unwinder, unsigned long slot);
bool unwinder_follow_fp(struct unwinder *unwinder);

#endif
