/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows code forward to where its function returns, to learn where the caller's address and
 * registers are. Reads only code, so the answer is in terms of the registers at the start.
 */
#ifndef CALLCHAIN_FIX_SCAN_H
#define CALLCHAIN_FIX_SCAN_H

#include <linux/bits.h>

#include <arch/registers.h>
#include <callchain_fix/memory.h>

#define SCAN_PENDING 16
#define SCAN_RUNS 96
#define SCAN_STORES 64

#define ALL_REGISTERS (BIT(GPR_COUNT) - 1)

/* Register @base at the start, plus @offset; if @loaded, the word there, plus @addend. */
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

enum code_kind {
	CODE_COMPILED,
	/* Compiled, and known to build its frame before it calls. */
	CODE_FRAMED,
	/* Written by hand: it may do anything with the frame pointer, and leave by a jump. */
	CODE_STUB,
	/* Compiled, and followed from its entry into its frame. */
	CODE_FROM_ENTRY,
};

struct scan_request {
	unsigned long ip;
	/* If not 0, the scan also ends on reaching this address. */
	unsigned long until;
	enum code_kind kind;
	/* Whether @ip is a return address. */
	bool after_call;
	/* For frameless: the callee has shown no way back, and sp modulo the ABI's alignment. */
	bool may_not_return;
	u8 sp_alignment;
	/* Mask of the registers to follow through the stack. */
	u32 tracked;
	/* How many instructions may be decoded. The scan takes off what it uses. */
	unsigned int budget;
};

/* The machine, on one way through the code. */
struct scan_state {
	unsigned long ip;
	struct register_rule regs[GPR_COUNT];
	/* On x86, the highest sp at a call that may never return. */
	struct register_rule call_sp;
	u8 stores;
	/* The last thing done to the stack was to give the caller's frame pointer back. */
	bool leaving;
};

/* For frameless: what a scan's results rest on. */
struct rule_origin {
	/* If they come from the prologue, how far the address is from the entry. */
	u16 from_entry;
	/* No path leads from there to the address, so only a call of that entry proves them. */
	bool guessed;
	/* The function uses the frame pointer for something else. */
	bool fp_is_data;
};

/* 5 to 8 KiB, so not for the stack. */
struct scan {
	struct scan_request request;
	struct memory memory;
	/*
	 * The results: the registers after the return, its slot, and where it goes. An address that
	 * stays in the link register has no slot; then that is a word at or below the frame's last.
	 */
	struct scan_state state;
	struct register_rule slot, target;
	struct rule_origin origin;

	unsigned int pending_count, run_count;
	u8 next_base;
	struct scan_state pending[SCAN_PENDING];
	struct { unsigned long start, end; } runs[SCAN_RUNS];
	struct { struct register_rule address, value; } stores[SCAN_STORES];
};

/* Set @scan->request and open @scan->memory first. Returns false if no way out was found. */
bool scan_code(struct scan *scan);
bool evaluate(const struct scan *scan, struct register_rule value, const struct registers *start,
	      unsigned long *result);
/* Changes the registers at the start into those after the return. */
void scan_advance(const struct scan *scan, struct registers *regs);

#endif
