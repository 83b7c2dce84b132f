/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel stack, one frame at a time. <arch/unwinder.h> has struct unwinder, which may be copied
 * to try a step, regs_are_empty(), and unwinder_is_lost(): whether it has met what only the kernel
 * can walk.
 */
#ifndef CALLCHAIN_FIX_UNWINDER_H
#define CALLCHAIN_FIX_UNWINDER_H

#include <linux/perf_event.h>
#include <linux/ptrace.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/scan.h>

struct kernel_frame {
	unsigned long ip;
	/* With a link register, only a lower bound unless the frame is interrupted. */
	unsigned long sp;
	unsigned long fp;
	/* Stopped before the instruction at @ip; otherwise @ip is a return address. */
	bool interrupted;
	/* Known to have its return address where the call put it. */
	bool at_entry;
	/* All its registers, if a trap saved them. */
	struct pt_regs *regs;
};

#include <arch/unwinder.h>

void frame_registers(struct registers *regs, const struct kernel_frame *frame);
/* Makes registers from which the kernel unwinds @frame. */
void frame_as_trap(struct pt_regs *regs, const struct kernel_frame *frame);

void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs);
/* These return false where the stack ends. @unwinder must be on the current stack. */
bool unwinder_start_here(struct unwinder *unwinder);
bool unwinder_step(struct unwinder *unwinder);

#endif
