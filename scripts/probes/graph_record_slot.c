// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

size_t probe = offsetof(struct ftrace_ret_stack, retp);
