// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

extern ftrace_func_t callback;
void (**probe)(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
	       struct ftrace_regs *regs) = &callback;
