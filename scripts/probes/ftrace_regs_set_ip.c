// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

#ifndef ftrace_regs_set_instruction_pointer
#error "the macro has its older name, or is absent"
#endif
