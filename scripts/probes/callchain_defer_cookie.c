// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

struct perf_callchain_entry *(*probe)(struct pt_regs *regs, bool kernel, bool user, u32 max_stack,
				      bool crosstask, bool add_mark, u64 defer_cookie) =
	get_perf_callchain;
