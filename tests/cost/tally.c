// SPDX-License-Identifier: GPL-2.0-only
/* Sums up the costs of many stacks. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "support.h"
#include "tally.h"

#define LIMITED "/sys/kernel/callchain_fix/limited"

static int by_value(const void *one, const void *other)
{
	return (*(int64_t *)one > *(int64_t *)other) - (*(int64_t *)one < *(int64_t *)other);
}

int64_t median(int64_t *values, int count)
{
	qsort(values, count, sizeof(*values), by_value);
	return values[count / 2];
}

long limited_stacks(void)
{
	return access(LIMITED, F_OK) ? 0 : read_number(AT_FDCWD, LIMITED);
}

void print_tally(int64_t *costs, int count, double frames, double limited)
{
	int64_t middle = median(costs, count), sum = 0;

	for (int i = 0; i < count; i++)
		sum += costs[i];
	printf("%" PRId64 " %" PRId64 " %" PRId64 " %f %f\n", sum / count, middle, costs[count - 1],
	       frames, limited);
}
