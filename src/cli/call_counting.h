/* SPDX-License-Identifier: GPL-2.0-only */
/* Each skips the running case if it could crash a kernel that counts calls, for retbleed=stuff. */
#ifndef CALL_COUNTING_H
#define CALL_COUNTING_H

#include <stdint.h>

void skip_if_ftrace_crashes(void);
/* Before a breakpoint is set at @address. */
void skip_if_unwinder_crashes(uint64_t address);

#endif
