// SPDX-License-Identifier: GPL-2.0-only
/* Prints how many samples a kernel breakpoint takes in so many new children, which map no code. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

int main(int argc, char **argv)
{
	struct perf_event_attr attr;
	unsigned long hits = 0;
	struct ring *ring;
	cpu_set_t first;

	if (argc != 3)
		errx(2, "usage: fork-hits ADDRESS CHILDREN");
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	require(sched_setaffinity(0, sizeof(first), &first), "stay on one CPU");
	attr = breakpoint_event(strtoull(argv[1], NULL, 16));
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
	ring = ring_map(require(open_event(&attr, -1, 0), "set a breakpoint"));

	for (int left = atoi(argv[2]); left; left--) {
		const pid_t child = require(fork(), "fork");
		const struct { struct perf_event_header header; pid_t pid; } *sample;

		if (!child)
			_exit(0);
		wait(NULL);
		while ((sample = ring_next(ring, PERF_RECORD_SAMPLE)))
			hits += sample->pid == child;
	}
	printf("%lu\n", hits);
	return 0;
}
