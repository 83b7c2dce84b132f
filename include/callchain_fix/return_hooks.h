/* SPDX-License-Identifier: GPL-2.0-only */
/* What kretprobes, fprobes and the function-graph tracer took out of the task's stack slots. */
#ifndef CALLCHAIN_FIX_RETURN_HOOKS_H
#define CALLCHAIN_FIX_RETURN_HOOKS_H

#include <callchain_fix/context.h>
#include <callchain_fix/symbols.h>

/* Whether a hook puts @address in place of a return address. */
static inline bool is_return_hook(unsigned long address)
{
	return address && (address == symbol_addresses[SYMBOL_KRETPROBE_TRAMPOLINE] ||
			   address == symbol_addresses[SYMBOL_GRAPH_TRAMPOLINE]);
}

static inline bool in_return_hook(unsigned long ip)
{
	return in_symbol(SYMBOL_KRETPROBE_TRAMPOLINE, ip) || in_symbol(SYMBOL_GRAPH_TRAMPOLINE, ip);
}

/* Of the table in which older kernels keep the pending kretprobes. */
#define KRETPROBE_HASH_BITS 6

/*
 * The return address that was in @slot before any hook, or 0. On arm64 the records name a frame
 * not by a slot, but by the frame pointer or the sp that it was entered with.
 */
unsigned long hooked_return(struct walk_context *context, unsigned long slot);
unsigned long kretprobe_return(struct walk_context *context, unsigned long low, unsigned long high);
/* For a kretprobe whose handler is running, on the task's stack just below @low. */
unsigned long unlinked_return(struct walk_context *context, unsigned long low, unsigned long high);
unsigned long graph_return(unsigned long slot);
/* The same from a kretprobe's record, if @pointer, which may be anything, points to one. */
unsigned long recorded_return(unsigned long pointer, unsigned long slot);

#endif
