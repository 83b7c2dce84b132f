/* SPDX-License-Identifier: GPL-2.0-only */
/* The user registers of a perf sample. */
#ifndef CALLCHAIN_FIX_USER_REGS_H
#define CALLCHAIN_FIX_USER_REGS_H

#include <linux/ptrace.h>

#include <callchain_fix/fixups.h>

#ifdef CONFIG_X86_64
/* @sampled is what the kernel chose: NULL, the task's live registers, or a copy of them. */
void user_regs_complete(struct pt_regs *sampled, const struct pt_regs *interrupted,
			struct walk_context *context);
#else
static inline void user_regs_complete(struct pt_regs *sampled, const struct pt_regs *interrupted,
				      struct walk_context *context)
{
}
#endif

#endif
