/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows the frame records of an arm64 kernel, whose own unwinder cannot be stepped. */
#ifndef CALLCHAIN_FIX_ARM64_UNWINDER_H
#define CALLCHAIN_FIX_ARM64_UNWINDER_H

#define FRAME_RECORD_SIZE (2 * sizeof(long))

struct unwinder {
	struct kernel_frame frame;
	/* The return address of a frame that is at its entry. */
	unsigned long link;
	/* What is left of the stack that the last record was on. */
	unsigned long low, high;
	/* How many of the function-graph tracer's hooks it has passed. */
	unsigned int graph_hooks;
	bool lost;
};

/* Not by the pc, which older kernels do not set for a kretprobe's handler. */
static inline bool regs_are_empty(const struct pt_regs *regs)
{
	return !regs->sp && !regs->pc;
}

static inline bool unwinder_is_lost(const struct unwinder *unwinder)
{
	return unwinder->lost;
}

/* Moves to a caller that was not found by a record. */
static inline void unwinder_return_to(struct unwinder *unwinder, unsigned long ip, unsigned long fp)
{
	unwinder->frame = (struct kernel_frame){
		.ip = ptrauth_strip_kernel_insn_pac(ip), .sp = unwinder->frame.sp, .fp = fp,
	};
}

/* The record at @address, if that is on the current stack and above the walk. */
const unsigned long *live_record(unsigned long address);
/* Where the last function returns to that has its record below @address. 0 if none is near. */
unsigned long return_below(unsigned long address);

#endif
