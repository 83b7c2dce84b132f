// SPDX-License-Identifier: GPL-2.0-only
/* For programs that sample their own user stacks and print them. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "own-samples.h"

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_SIZE 5

struct sample {
	struct perf_event_header header;
	uint64_t count, user_marker, frames[];
};

static int open_sampler(struct perf_event_attr *attr, pid_t thread)
{
	attr->sample_period = 1;
	attr->sample_type = PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = 1;
	/* No stack shall depend on which pages of text have been touched. */
	require(mlockall(MCL_CURRENT), "lock the program's pages");
	return require(open_event(attr, thread, -1), "open a sampling event");
}

struct ring *sample(struct perf_event_attr attr, pid_t thread)
{
	return ring_map(open_sampler(&attr, thread));
}

struct ring *sample_system_call(int number)
{
	struct perf_event_attr attr = tracepoint_event("raw_syscalls/sys_enter");
	int event = open_sampler(&attr, 0);
	char filter[32];

	snprintf(filter, sizeof(filter), "id == %d", number);
	require(ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter), "filter the system calls");
	return ring_map(event);
}

void print_samples(struct ring *ring, const char *label)
{
	const struct sample *next = ring_next(ring, PERF_RECORD_SAMPLE);

	if (!next)
		errx(1, "%s: no sample", label);
	for (; next; next = ring_next(ring, PERF_RECORD_SAMPLE)) {
		fputs(label, stdout);
		for (uint64_t i = 1; i < next->count; i++)
			printf(" %" PRIx64, next->frames[i - 1]);
		putchar('\n');
	}
}

void require_call_before(const void *function)
{
#ifndef __aarch64__
	if (((const uint8_t *)function)[-CALL_RELATIVE_SIZE] != CALL_RELATIVE)
		errx(1, "the compiler has put no call before the function");
#endif
}
