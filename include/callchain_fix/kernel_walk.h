/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a kernel stack, and the questions that it puts to its fixups. */
#ifndef CALLCHAIN_FIX_KERNEL_WALK_H
#define CALLCHAIN_FIX_KERNEL_WALK_H

#include <linux/perf_event.h>

#include <callchain_fix/arch.h>
#include <callchain_fix/compat.h>
#include <callchain_fix/context.h>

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

struct kernel_walk {
	struct unwinder unwinder;
	struct walk_context *context;
	/* The frame before this one, and the last one that was interrupted. */
	unsigned long previous_ip;
	struct kernel_frame last_trap;
};

/* A tight loop stores before it compares with its end, so each asks this before it begins. */
static inline bool is_full(const struct perf_callchain_entry_ctx *chain)
{
	return chain->nr >= chain->max_stack;
}

static inline void drop_frames(struct perf_callchain_entry_ctx *chain, unsigned int first)
{
	chain->nr -= chain->entry->nr - first;
	chain->entry->nr = first;
}

/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool kernel_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
		 struct walk_context *context);
void kernel_walk_begin(struct kernel_walk *walk, struct walk_context *context);
bool kernel_walk_step(struct kernel_walk *walk);
/* After a step. Returns false if the chain must end before the frame. */
bool kernel_walk_settle(struct kernel_walk *walk);

/* The kernel would leave the sampled @ip out. Does it belong on top? */
bool kernel_ip_adds(struct kernel_walk *walk, unsigned long ip);
/* The kernel would store the sampled frame a second time. Is that left out? */
bool duplicate_top_drops(struct kernel_walk *walk);

/* Each steps to the caller, if the frame is in its kind of code and the evidence is there. */
bool kretprobe_step(struct kernel_walk *walk);
bool probe_frames_step(struct kernel_walk *walk);
bool jit_frames_step(struct kernel_walk *walk);
bool kernel_caller_step(struct kernel_walk *walk);

/* Puts the caller in place of a trampoline. Returns false if that caller is not known. */
bool kretprobe_recover(struct kernel_walk *walk, struct unwinder *unwinder);
/* The same for the walk's frame. Returns false if the chain must end before it. */
bool pass_return_hook(struct kernel_walk *walk);
/* After a step: moves to the frame that belongs here, around a BPF trampoline. */
void fexit_repeat_settle(struct kernel_walk *walk);

/* Whether BPF may have been given the registers of a system call, and where to start instead. */
bool syscall_stack_may_act(struct pt_regs *regs);
bool syscall_stack_find(struct pt_regs *start, struct walk_context *context);

#endif
