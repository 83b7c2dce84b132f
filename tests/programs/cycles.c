// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples itself by the PMU's cycle counter, in two leaves, and prints each chain on a line. Given
 * a CPU, it sleeps and samples that instead, by the clock: QEMU's PMU seldom wakes an idle CPU.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

#define SAMPLES 300

static PROBED void leaf(void)
{
	for (int i = 0; i < 100000; i++)
		KEEP_FRAME();
}

static PROBED void caller(int zeros)
{
	static char buffer[1 << 20];

	leaf();
	require(read(zeros, buffer, sizeof(buffer)), "read /dev/zero");
}

int main(int argc, char **argv)
{
	const struct { struct perf_event_header header; uint64_t count, frames[]; } *record;
	int cpu = argc > 1 ? atoi(argv[1]) : -1;
	struct perf_event_attr attr = {
		.type = cpu < 0 ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = cpu < 0 ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 3000017, .sample_type = PERF_SAMPLE_CALLCHAIN,
	};
	struct ring *ring =
		ring_map(require(open_event(&attr, cpu < 0 ? 0 : -1, cpu), "count cycles"));
	int zeros = require(open("/dev/zero", O_RDONLY), "open /dev/zero");

	for (int samples = 0; samples < SAMPLES;) {
		if (cpu < 0)
			caller(zeros);
		else
			usleep(50000);
		for (; (record = ring_next(ring, PERF_RECORD_SAMPLE)); samples++) {
			for (uint64_t i = 0; i < record->count; i++)
				if (record->frames[i] < (uint64_t)PERF_CONTEXT_MAX)
					printf("%" PRIx64 " ", record->frames[i]);
			putchar('\n');
		}
	}
	return 0;
}
