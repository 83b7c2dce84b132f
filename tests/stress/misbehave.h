/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes whose stacks a stress run takes. */
#ifndef MISBEHAVE_H
#define MISBEHAVE_H

#include "support.h"

/* Where uretprobes return to. Known inside an action. */
extern uintptr_t trampoline;

/* Has the process killed some milliseconds from now, wherever it is. */
void doom(void);
/* Makes a system call that every source samples, and spins for the timer. */
void get_sampled(void);

/* Neither returns. */
void forge_stack_and_code(void);
void recurse_deeply(void);

#endif
