/* SPDX-License-Identifier: GPL-2.0-only */
/* How to get from a frame to its caller, as a value. */
#ifndef CALLCHAIN_FIX_RULE_H
#define CALLCHAIN_FIX_RULE_H

#include <linux/bits.h>
#include <linux/types.h>

#include <arch/registers.h>

#define ALL_REGISTERS (BIT(GPR_COUNT) - 1)
/* At a call, the ABIs want sp to be a multiple of this. */
#define STACK_ALIGNMENT 16

/* Register @base of the frame, plus @offset; if @loaded, the word there, plus @addend. */
struct register_rule {
	s32 offset;
	s16 addend;
	u8 base;
	bool loaded;
};

struct registers {
	unsigned long value[GPR_COUNT];
	u32 known;
};

/* How a scan has come by a rule. */
struct rule_origin {
	/* If it was from the prologue, how far the frame's address is from that entry. */
	u16 from_entry;
	/* No path leads from there to the address, so only a call of that entry proves the rule. */
	bool guessed : 1;
	/* The path ends before a return, in code that may have been entered with sp moved. */
	bool ends_early : 1;
	/* The function uses the frame pointer for something else. Also set if there is no rule. */
	bool fp_is_data;
};

struct unwind_rule {
	/* The caller's sp, frame pointer and base pointer. */
	struct register_rule cfa, fp, base;
	/*
	 * The return address, and its location. An address that stays in the link register has
	 * none; then @location is a word at or below the frame's last.
	 */
	struct register_rule return_address, location;
	struct rule_origin origin;
};

struct unwind_frame {
	unsigned long ip;
	/* With @sp_is_bound, the value of sp is a lower bound. An unknown frame pointer is 0. */
	struct registers regs;
	/* Stopped before the instruction at @ip; otherwise @ip is a return address. */
	bool interrupted;
	/* The callee has shown no way back, so @ip may belong to the next function. */
	bool may_not_return;
	/* Known not to stand on a signal's restorer. */
	bool no_signal;
	/* With a link register, a frame record does not tell where its frame ends. */
	bool sp_is_bound;
	/* The step to this frame has not shown that the callee's frame began at sp. */
	bool sp_in_doubt;
	/* No call has made this frame: a coroutine has begun with it. */
	bool is_root;
};

static inline unsigned long frame_sp(const struct unwind_frame *frame)
{
	return frame->regs.value[GPR_SP];
}

static inline unsigned long frame_fp(const struct unwind_frame *frame)
{
	return frame->regs.value[GPR_FP];
}

/* Of the registers, only sp and the frame pointer stay known. */
static inline void return_to_frame(struct unwind_frame *frame, unsigned long ip, unsigned long sp,
				   unsigned long fp)
{
	frame->ip = ip;
	frame->regs.value[GPR_SP] = sp;
	frame->regs.value[GPR_FP] = fp;
	frame->regs.known = BIT(GPR_SP) | BIT(GPR_FP);
	frame->interrupted = false;
	frame->may_not_return = false;
	frame->no_signal = false;
	frame->sp_is_bound = HAS_LINK_REGISTER;
	frame->sp_in_doubt = false;
	frame->is_root = false;
}

static inline struct register_rule register_plus(unsigned int reg, s32 offset)
{
	return (struct register_rule){ .base = reg, .offset = offset };
}

static inline struct register_rule word_at(struct register_rule address)
{
	address.loaded = true;
	return address;
}

#endif
