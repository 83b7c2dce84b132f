/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's walk and the kernel's, for HOOK_KERNEL_WALK or HOOK_USER_WALK. */
#ifndef CALLCHAIN_FIX_COMPARE_H
#define CALLCHAIN_FIX_COMPARE_H

#include <callchain_fix/hooks.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

enum comparison { WALKS_NOT_COMPARED, WALKS_AGREE, WALKS_DIFFER };

/* Returns false, with nothing stored, to leave the stack to the kernel. */
static __always_inline bool own_walk(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
				     struct pt_regs *regs, struct walk_context *context)
{
	return hook == HOOK_KERNEL_WALK ? kernel_walk(chain, regs, context) :
					  user_walk(chain, regs, context);
}

static __always_inline void stock_walk(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
				       struct pt_regs *regs)
{
	if (hook == HOOK_KERNEL_WALK)
		static_call(stock_callchain_kernel)(chain, regs);
	else
		static_call(stock_callchain_user)(chain, regs);
}

/* Takes each, and leaves the kernel's in @chain. Under dry_run it counts the module's end. */
enum comparison compare_walks(enum hook_id hook, struct perf_callchain_entry_ctx *chain,
			      struct pt_regs *regs, struct walk_context *context);

#endif
