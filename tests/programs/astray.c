// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stands on the uretprobe trampoline with no pending return, under many frame records, and has the
 * kernel's own frames fill a sample there. Prints the number of frames in that sample.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

#define MAX_STACK 2
#define DEPTH 20

static struct ring *ring;

static PROBED void *own_return_address(void)
{
	return __builtin_return_address(0);
}

static PROBED void descend(int depth, void (*trampoline)(void))
{
	if (depth)
		descend(depth - 1, trampoline);
	else
		trampoline();
	KEEP_FRAME();
}

static void count_frames(int signal)
{
	const struct {
		struct perf_event_header header;
		uint64_t count, words[];
	} *sample = ring_next(ring, PERF_RECORD_SAMPLE);
	int frames = 0;

	if (!sample)
		errx(1, "perf took no sample");
	for (uint64_t i = 0; i < sample->count; i++)
		frames += sample->words[i] < PERF_CONTEXT_MAX;
	printf("%d\n", frames);
	exit(0);
}

int main(void)
{
	struct perf_event_attr attr = own_return_probe(own_return_address);
	void *trampoline;

	require(open_event(&attr, 0, -1), "set a uretprobe");
	trampoline = own_return_address();
	require(mprotect(trampoline, 1, PROT_NONE), "protect the trampoline");

	attr = tracepoint_event("signal/signal_generate");
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = MAX_STACK;
	ring = ring_map(require(open_event(&attr, 0, -1), "open the event"));
	signal(SIGSEGV, count_frames);
	descend(DEPTH, trampoline);
	return 1;
}
