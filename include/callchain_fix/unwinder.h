/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's unwinder, one frame at a time, with a way to take a step for it. */
#ifndef CALLCHAIN_FIX_UNWINDER_H
#define CALLCHAIN_FIX_UNWINDER_H

#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <asm/unwind.h>

#include <callchain_fix/scan.h>

struct kernel_frame {
	unsigned long ip;
	unsigned long sp;
	unsigned long fp;
	/* Stopped before the instruction at @ip; otherwise @ip is a return address. */
	bool interrupted;
	/* Known to have its return address at @sp. */
	bool at_entry;
	/* All its registers, if a trap saved them. */
	struct pt_regs *regs;
};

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

/* Whether @regs came from a trap. Other registers only mark a place on the current stack. */
bool regs_are_complete(const struct pt_regs *regs);
void frame_registers(struct registers *regs, const struct kernel_frame *frame);
/* Makes registers from which the kernel unwinds @frame. */
void frame_as_trap(struct pt_regs *regs, const struct kernel_frame *frame);

void unwinder_move_to(struct unwinder *unwinder, const struct kernel_frame *frame);
/* The frame's real return address is @ip. */
void unwinder_rename(struct unwinder *unwinder, unsigned long ip);
void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs);
/* Whether the frame lies beyond the place that incomplete @regs mark. */
bool unwinder_is_beyond(struct unwinder *unwinder, const struct pt_regs *regs);
/* Goes straight to that frame. Returns false if the stack does not prove where it is. */
bool unwinder_start_beyond(struct unwinder *unwinder, const struct pt_regs *regs);

/* These return false where the stack ends. @unwinder must be on the current stack. */
bool unwinder_start_here(struct unwinder *unwinder);
bool unwinder_step(struct unwinder *unwinder);
/* Stores the frame and steps, until it is interrupted or not plain. @last was stored last. */
bool unwinder_store_plain(struct unwinder *unwinder, struct perf_callchain_entry_ctx *chain,
			  unsigned long *last);
/* To the caller whose address is in the stack slot @slot. The frame pointer is kept. */
bool unwinder_return_from(struct unwinder *unwinder, unsigned long slot);
bool unwinder_follow_fp(struct unwinder *unwinder);

#endif
