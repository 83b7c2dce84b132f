// SPDX-License-Identifier: GPL-2.0-only
/* The cases, in the order in which they run. */
#include "cases.h"

const struct check_case *const case_lists[] = {
	tracing_cases, jit_cases, kretprobe_cases, kprobe_cases, syscall_cases, user_cases,
	uprobe_trace_cases, NULL
};
