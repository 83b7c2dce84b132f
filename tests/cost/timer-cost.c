// SPDX-License-Identifier: GPL-2.0-only
/*
 * timer-cost NAME HERTZ SKIPPED COUNTED: tallies the instructions of the user stack in timer
 * samples of the processes called NAME. A cpu-clock sample reads its count before the callchain
 * and its time after it, and under -icount a nanosecond is one instruction.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support.h"
#include "tally.h"

#define BARE_SAMPLES 21
#define READS 5
/* So many of the deepest stacks fit in the ring. */
#define SAMPLES_PER_NAP 32
#define MAX_FOREIGN_SAMPLES 100000

struct clocks {
	int64_t count, time_enabled;
};

struct sample {
	struct perf_event_header header;
	uint32_t pid, tid;
	struct clocks clocks;
	uint64_t count, frames[];
};

struct sampler {
	int event;
	struct ring *ring;
	/* Between the event's two clocks, which start at different times. */
	int64_t offset;
	long taken;
};

static const char *name;
static int hertz;

static bool has_name(uint32_t pid)
{
	static uint32_t known;
	char text[32];
	FILE *file;

	if (known && pid == known)
		return true;
	snprintf(text, sizeof(text), "/proc/%u/comm", pid);
	file = fopen(text, "r");
	if (!file)
		return false;
	if (fscanf(file, "%31s", text) == 1 && !strcmp(text, name))
		known = pid;
	fclose(file);
	return pid == known;
}

static int64_t clock_offset(int event)
{
	int64_t offsets[READS];
	struct clocks clocks;

	for (int i = 0; i < READS; i++) {
		require(read(event, &clocks, sizeof(clocks)), "read the event");
		offsets[i] = clocks.time_enabled - clocks.count;
	}
	return median(offsets, READS);
}

/* On the CPU, because the two clocks of a task's event drift apart at each context switch. */
static struct sampler start(uint64_t sample_type)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / hertz,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ | sample_type,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.exclude_callchain_kernel = 1,
	};
	int event = require(open_event(&attr, -1, 0), "open the event");

	return (struct sampler){ event, ring_map(event), clock_offset(event) };
}

static void stop(struct sampler *sampler)
{
	int64_t drift = clock_offset(sampler->event) - sampler->offset;

	if (labs(drift) > 10)
		errx(1, "the event's clocks drifted by %ld", drift);
	ioctl(sampler->event, PERF_EVENT_IOC_DISABLE, 0);
	while (ring_next(sampler->ring, PERF_RECORD_SAMPLE))
		sampler->taken++;
}

static const struct sample *next_sample(struct sampler *sampler)
{
	for (int i = 0; i < MAX_FOREIGN_SAMPLES; i++) {
		const struct sample *sample = ring_next(sampler->ring, PERF_RECORD_SAMPLE);

		if (!sample) {
			usleep(SAMPLES_PER_NAP * 1000000 / hertz);
			continue;
		}
		sampler->taken++;
		if (has_name(sample->pid))
			return sample;
	}
	errx(1, "%s does not run", name);
}

static int64_t duration(const struct sampler *sampler, const struct sample *sample)
{
	return sample->clocks.time_enabled - sample->clocks.count - sampler->offset;
}

static int64_t bare_duration(void)
{
	struct sampler sampler = start(0);
	int64_t durations[BARE_SAMPLES];

	for (int i = 0; i < BARE_SAMPLES; i++)
		durations[i] = duration(&sampler, next_sample(&sampler));
	stop(&sampler);
	return median(durations, BARE_SAMPLES);
}

int main(int argc, char **argv)
{
	long frames = 0, limited;
	struct sampler sampler;
	int64_t bare, *costs;
	int count;

	if (argc != 5)
		errx(2, "usage: timer-cost NAME HERTZ SKIPPED COUNTED");
	name = argv[1];
	hertz = atoi(argv[2]);
	count = atoi(argv[4]);
	costs = calloc(count, sizeof(*costs));
	bare = bare_duration();

	sampler = start(PERF_SAMPLE_CALLCHAIN);
	for (int i = atoi(argv[3]); i; i--)
		next_sample(&sampler);
	while (ring_next(sampler.ring, PERF_RECORD_SAMPLE))
		;
	sampler.taken = 0;
	limited = limited_stacks();
	for (int i = 0; i < count; i++) {
		const struct sample *sample = next_sample(&sampler);

		costs[i] = duration(&sampler, sample) - bare;
		/* The first word is the mark of the user context. */
		frames += sample->count ? sample->count - 1 : 0;
	}
	stop(&sampler);
	limited = limited_stacks() - limited;
	print_tally(costs, count, (double)frames / count, (double)limited / sampler.taken);
	return 0;
}
