/* SPDX-License-Identifier: GPL-2.0-only */
/* What the guests' programs share, besides the command's own events.h. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdlib.h>
#include <sys/types.h>

#include "events.h"

#define PICK(array) ((array)[random() % ARRAY_SIZE(array)])
/* A function that is really called, so that it can be probed. */
#define PROBED __attribute__((noipa))
/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() asm volatile("" ::: "memory")

/* Like the system call, but completes @attr. */
int open_event(struct perf_event_attr *attr, pid_t pid, int cpu);
/* A uretprobe on a function of this program, in every process that runs it. */
struct perf_event_attr own_return_probe(const void *function);
/* Like fork(), but the child dies with its parent and draws other random numbers. */
pid_t spawn(void);
void sleep_up_to(int milliseconds);
/* Until the module, if it is loaded, has made the unwind tables that samples have asked for. */
void await_pending_tables(void);

#endif
