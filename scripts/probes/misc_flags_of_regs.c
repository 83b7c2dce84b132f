// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

unsigned long (*probe)(struct pt_regs *regs) = perf_misc_flags;
