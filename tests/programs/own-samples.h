/* SPDX-License-Identifier: GPL-2.0-only */
/* For programs that sample their own user stacks and print them. */
#ifndef OWN_SAMPLES_H
#define OWN_SAMPLES_H

#include "support.h"

/* Samples every event of @thread, or of the caller if that is 0. */
struct ring *sample(struct perf_event_attr attr, pid_t thread);
/* Samples the caller's system calls of this @number. */
struct ring *sample_system_call(int number);
/* Prints a line for each new sample: @label and the frames. Exits if there is none. */
void print_samples(struct ring *ring, const char *label);
/* Exits unless the layout has put a call just before @function. */
void require_call_before(const void *function);

#endif
