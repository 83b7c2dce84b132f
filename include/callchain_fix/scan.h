/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows code forward to where its function returns, to learn where the caller's address and
 * registers are. Reads only code, so the answer is in terms of the registers at the start.
 */
#ifndef CALLCHAIN_FIX_SCAN_H
#define CALLCHAIN_FIX_SCAN_H

#include <linux/kernel.h>

#include <callchain_fix/allowance.h>
#include <callchain_fix/memory.h>
#include <callchain_fix/rule.h>

#define SCAN_PENDING 16
#define SCAN_RUNS 96
#define SCAN_STORES 64

/* Of a register rule. */
#define LARGEST_OFFSET (1 << 28)

enum code_kind {
	CODE_COMPILED,
	/* Compiled, and known to build its frame before it calls. */
	CODE_FRAMED,
	/* Written by hand: it may do anything with the frame pointer, and leave by a jump. */
	CODE_STUB,
	/* Compiled, and followed from its entry into its frame. */
	CODE_FROM_ENTRY,
};

enum outcome { GO_ON, DEAD_END, FOUND };

struct scan_request {
	unsigned long ip;
	/* If not 0, the scan also ends on reaching this address. */
	unsigned long until;
	enum code_kind kind;
	/* Whether @ip is a return address. */
	bool after_call;
	/* In user code: the callee has shown no way back, and sp modulo STACK_ALIGNMENT. */
	bool may_not_return;
	u8 sp_alignment;
	/* Mask of the registers to follow through the stack. */
	u32 tracked;
	/* How many instructions may be decoded. The scan takes off what it uses. */
	unsigned int budget;
};

/* The machine, on one path through the code. */
struct scan_state {
	unsigned long ip;
	struct register_rule regs[GPR_COUNT];
	/* On x86, the highest sp at a call that may never return. */
	struct register_rule call_sp;
	u8 stores;
	/* The last thing done to the stack was to give the caller's frame pointer back. */
	bool leaving;
};

/* 5 to 8 KiB, so not for the stack. */
struct scan {
	struct scan_request request;
	struct memory memory;
	/* The results: the registers after the return, its address's location, and that address. */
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

/* The same, if it takes no more than the free work or the allowance grants it. */
static inline bool scan_code_within(struct scan *scan, struct spending *spending)
{
	const unsigned int budget = scan->request.budget, free = min(budget, spending->free);
	bool found;

	scan->request.budget = free;
	found = scan_code(scan);
	spending->free -= free - scan->request.budget;
	if (found || scan->request.budget || free == budget || !allowance_draw(spending))
		return found;
	scan->request.budget = budget;
	return scan_code(scan);
}

static inline bool evaluate(struct scan *scan, struct register_rule rule,
				     const struct registers *start, unsigned long *result)
{
	const unsigned long mask = scan->memory.word_mask;
	unsigned long sum;

	if (rule.base >= GPR_COUNT || !(start->known & BIT(rule.base)))
		return false;
	sum = (start->value[rule.base] + rule.offset) & mask;
	if (rule.loaded && !fetch_word(&scan->memory, sum, &sum))
		return false;
	*result = (sum + rule.addend) & mask;
	return true;
}

/* Changes the registers at the start into those after the return. */
void scan_advance(struct scan *scan, struct registers *regs);

#endif
