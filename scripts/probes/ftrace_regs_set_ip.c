// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

static inline void probe(struct ftrace_regs *regs)
{
	ftrace_regs_set_instruction_pointer(regs, 0);
}
