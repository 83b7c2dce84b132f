// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

void (*probe)(struct perf_regs *sampled, struct pt_regs *regs, struct pt_regs *copy) =
	perf_get_regs_user;
