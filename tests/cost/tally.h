/* SPDX-License-Identifier: GPL-2.0-only */
/* Sums up the costs of many stacks. */
#ifndef TALLY_H
#define TALLY_H

#include <stdint.h>

/* Sorts @values. */
int64_t median(int64_t *values, int count);
/* The module's count of stacks that scan_limit has cut short, or 0 without the module. */
long limited_stacks(void);
/* Prints the mean, median and worst of @costs, then @frames and the share that was @limited. */
void print_tally(int64_t *costs, int count, double frames, double limited);

#endif
