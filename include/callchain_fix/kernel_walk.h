/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a kernel stack, and the questions that it puts to its fixups. */
#ifndef CALLCHAIN_FIX_KERNEL_WALK_H
#define CALLCHAIN_FIX_KERNEL_WALK_H

#include <linux/perf_event.h>

#include <callchain_fix/fixups.h>
#include <callchain_fix/unwinder.h>

struct kernel_walk {
	struct unwinder unwinder;
	struct tally *tally;
};

enum step {
	STEP_NOT_MINE,
	STEP_TAKEN,
	STEP_END,
};

void kernel_walk_init(void);
/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool kernel_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs, struct tally *tally);

/* The kernel would leave the sampled @ip out. Does it belong on top? */
bool kernel_ip_adds(struct kernel_walk *walk, unsigned long ip);
/* The kernel would store the sampled frame a second time. Is that left out? */
bool duplicate_top_drops(struct kernel_walk *walk);
/* Steps to the caller, if the frame is in BPF code. */
enum step jit_frames_step(struct kernel_walk *walk);
/* The frame is in no text that the kernel knows. Is it classic BPF? */
bool jit_frames_vouches(struct kernel_walk *walk);

#endif
