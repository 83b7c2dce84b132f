/* SPDX-License-Identifier: GPL-2.0-only */
/* The lists of cases, one a file. */
#ifndef CASES_H
#define CASES_H

#include "check.h"

extern const struct check_case tracing_cases[], jit_cases[], user_cases[], kretprobe_cases[],
	kprobe_cases[], syscall_cases[], uprobe_trace_cases[];

#endif
