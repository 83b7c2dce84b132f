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
	/* The frame before this one, and the last one that was interrupted. */
	unsigned long previous_ip;
	struct kernel_frame last_trap;
};

void kernel_walk_init(void);
/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool kernel_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs, struct tally *tally);
void kernel_walk_begin(struct kernel_walk *walk, struct tally *tally);
bool kernel_walk_step(struct kernel_walk *walk);

/* Shared by the fixups. */
bool follows_call(unsigned long ip);
bool is_return_address(unsigned long ip);
bool scan_frame(struct scan *scan, const struct kernel_frame *frame, enum code_kind kind,
		unsigned long until);
/* The slot that the walk's frame returns through, and the frame pointer that it returns with. */
bool find_return(struct kernel_walk *walk, enum code_kind kind, unsigned long *slot,
		 unsigned long *fp);
/* Like unwinder_return_from(), but only to an address that a call has pushed. */
bool return_from(struct kernel_walk *walk, struct unwinder *unwinder, unsigned long slot);
/* Goes to @caller, and counts a repair if the kernel would have gone elsewhere. */
enum step take_step(struct kernel_walk *walk, const struct unwinder *caller, enum fixup_id id);

/* The kernel would leave the sampled @ip out. Does it belong on top? */
bool kernel_ip_adds(struct kernel_walk *walk, unsigned long ip);
/* The kernel would store the sampled frame a second time. Is that left out? */
bool duplicate_top_drops(struct kernel_walk *walk);

/* Each steps to the caller, if the frame is in its kind of code. */
enum step kretprobe_step(struct kernel_walk *walk);
enum step probe_frames_step(struct kernel_walk *walk);
enum step jit_frames_step(struct kernel_walk *walk);
enum step kernel_caller_step(struct kernel_walk *walk);

/* Puts the caller in place of a trampoline. Returns false if the chain must end before it. */
bool kretprobe_recover(struct kernel_walk *walk, struct unwinder *unwinder);
/* After a step: moves to the frame that belongs here, around a BPF trampoline. */
void fexit_repeat_settle(struct kernel_walk *walk);

/* The frame is in no text that the kernel knows. Is it a thunk, or classic BPF? */
bool probe_frames_vouches(struct kernel_walk *walk);
bool jit_frames_vouches(struct kernel_walk *walk);

void fast_unwind_init(void);
/* Puts the walk on the frame that incomplete @regs name, if it can without climbing there. */
bool fast_unwind_to_mark(struct kernel_walk *walk, struct pt_regs *regs);

/* Whether BPF may have been given the registers of a system call, and where to start instead. */
bool syscall_stack_may_act(struct pt_regs *regs);
bool syscall_stack_find(struct pt_regs *start, struct tally *tally);

#endif
