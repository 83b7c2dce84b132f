/* SPDX-License-Identifier: GPL-2.0-only */
/* What an architecture takes a scan through its instructions with. */
#ifndef CALLCHAIN_FIX_SCAN_STEPS_H
#define CALLCHAIN_FIX_SCAN_STEPS_H

#include <linux/limits.h>
#include <linux/string.h>

#include <callchain_fix/arch.h>

/* Bases from here up name a stack pointer that was realigned or moved by an unknown amount. */
#define FIRST_ANONYMOUS_BASE (GPR_NONE + 2)

static const struct register_rule unknown = { .base = GPR_NONE };

static inline bool same(struct register_rule one, struct register_rule other)
{
	return !memcmp(&one, &other, sizeof(one));
}

static inline struct register_rule plus(struct register_rule value, s64 amount)
{
	amount += value.loaded ? value.addend : value.offset;
	if (value.base == GPR_NONE || amount < -LARGEST_OFFSET || amount > LARGEST_OFFSET ||
	    (value.loaded && amount != (s16)amount))
		return unknown;
	if (value.loaded)
		value.addend = amount;
	else
		value.offset = amount;
	return value;
}

static inline bool is_on_stack(struct register_rule address)
{
	return !address.loaded &&
	       (address.base >= FIRST_ANONYMOUS_BASE || STACK_BASES & BIT(address.base));
}

static inline struct register_rule load(const struct scan *scan, struct register_rule address)
{
	unsigned int i = scan->state.stores;

	while (i--)
		if (same(scan->stores[i].address, address))
			return scan->stores[i].value;
	if (!is_on_stack(address) || address.base >= FIRST_ANONYMOUS_BASE)
		return unknown;
	return word_at(address);
}

static inline enum outcome store(struct scan *scan, struct register_rule address,
				 struct register_rule value)
{
	u8 *count = &scan->state.stores;

	if (!is_on_stack(address))
		return GO_ON;
	if (*count == SCAN_STORES)
		return DEAD_END;
	scan->stores[*count].address = address;
	scan->stores[(*count)++].value = value;
	return GO_ON;
}

static inline void assign(struct scan *scan, unsigned int reg, struct register_rule value)
{
	/* A base of its own lets the pushes and pops that follow still pair up. */
	if (reg == GPR_SP && value.base == GPR_NONE && scan->next_base < U8_MAX)
		value.base = scan->next_base++;
	if (reg < GPR_COUNT)
		scan->state.regs[reg] = value;
}

static inline void clobber(struct scan *scan, unsigned int mask)
{
	for (; mask; mask &= mask - 1)
		assign(scan, __builtin_ctz(mask), unknown);
}

static inline bool was_visited(const struct scan *scan, unsigned long ip)
{
	unsigned int i = scan->run_count;

	while (i--)
		if (ip >= scan->runs[i].start && ip < scan->runs[i].end)
			return true;
	return false;
}

/* Begins a stretch of straight code. */
static inline enum outcome go_to(struct scan *scan, unsigned long ip)
{
	if (scan->run_count == SCAN_RUNS || was_visited(scan, ip))
		return DEAD_END;
	scan->state.ip = ip;
	scan->runs[scan->run_count].start = ip;
	scan->runs[scan->run_count++].end = ip;
	return GO_ON;
}

static inline void branch(struct scan *scan, unsigned long ip)
{
	if (scan->pending_count == SCAN_PENDING || was_visited(scan, ip))
		return;
	scan->pending[scan->pending_count] = scan->state;
	scan->pending[scan->pending_count++].ip = ip;
}

static inline void pass_instruction(struct scan *scan, unsigned int length)
{
	scan->state.ip += length;
	scan->runs[scan->run_count - 1].end = scan->state.ip;
}

/* Puts the path at the request's address, with nothing done yet. */
void scan_reset(struct scan *scan);

#endif
