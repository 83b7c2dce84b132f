// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each CPU has one ring buffer for its timer and for the module's trace event. The module walks a
 * stack while perf prepares the sample, so its record lies just before that sample and has a later
 * time.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "events.h"
#include "processes.h"
#include "sampler.h"
#include "set.h"

#define RING_PAGES 128
#define MODULE_EVENT "callchain_fix/user_stack"

struct sample_record {
	struct perf_event_header header;
	uint64_t id;
	uint32_t pid, tid;
	uint64_t time;
	union {
		struct {
			uint64_t count;
			uint64_t addresses[];
		};
		struct {
			uint32_t raw_size;
			char raw[];
		};
	};
};

/* It ends every record that is not a sample. */
struct record_trailer {
	uint32_t pid, tid;
	uint64_t time, id;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct cpu {
	int timer, module_event;
	uint64_t timer_id;
	struct ring *ring;
	/* The module's last record, until a sample takes it. */
	struct sample_record *walk;
};

struct news {
	uint64_t time;
	struct perf_event_header *record;
	struct sample_record *walk;
};

static struct sampler sampler;
static struct cpu *cpus;
static struct pollfd *timers;
static unsigned int max_stack;
/* In the module's record. Realtime kernels have a longer header. */
static unsigned int end_offset, frames_offset;

/* Without the module, or with an older one, there is no such event. */
static bool find_module_event(struct perf_event_attr *attr)
{
	int descriptor = openat(open_tracefs(), "events/" MODULE_EVENT "/format",
				O_RDONLY | O_CLOEXEC);
	char line[256];
	FILE *format;

	if (descriptor < 0)
		return false;
	format = allocated(fdopen(descriptor, "r"));
	while (fgets(line, sizeof(line), format)) {
		const char *offset = strstr(line, "offset:");

		if (offset && strstr(line, " end["))
			end_offset = atoi(offset + strlen("offset:"));
		if (offset && strstr(line, " frames;"))
			frames_offset = atoi(offset + strlen("offset:"));
	}
	fclose(format);
	*attr = tracepoint_event(MODULE_EVENT);
	attr->sample_period = 1;
	attr->sample_type = PERF_SAMPLE_RAW;
	return end_offset && frames_offset;
}

static int open_on(int cpu, struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.disabled = 1;
	return syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void add_cpu(int number, const struct perf_event_attr *timer,
		    const struct perf_event_attr *module_event)
{
	struct cpu *cpu = &cpus[sampler.cpu_count];

	cpu->timer = open_on(number, *timer);
	if (cpu->timer < 0 && errno == ENODEV)
		return;
	require(cpu->timer, "start a timer on CPU %d", number);
	require(ioctl(cpu->timer, PERF_EVENT_IOC_ID, &cpu->timer_id), "identify a timer");
	cpu->ring = ring_map_pages(cpu->timer, RING_PAGES);
	timers[sampler.cpu_count++] = (struct pollfd){ cpu->timer, POLLIN };
	if (!module_event)
		return;
	cpu->module_event = require(open_on(number, *module_event), "open " MODULE_EVENT);
	require(ioctl(cpu->module_event, PERF_EVENT_IOC_SET_OUTPUT, cpu->timer),
		"share a ring buffer");
	require(ioctl(cpu->module_event, PERF_EVENT_IOC_ENABLE, 0), "enable " MODULE_EVENT);
}

const struct sampler *sampler_start(unsigned int frequency)
{
	const struct perf_event_attr timer = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_freq = frequency, .freq = 1, .sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_idle = 1, .mmap = 1, .mmap2 = 1, .comm = 1, .comm_exec = 1, .task = 1,
	};
	const int possible = sysconf(_SC_NPROCESSORS_CONF);
	struct perf_event_attr module_event;

	max_stack = read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack");
	if (!max_stack)
		errx(EXIT_NOT_RUN, "kernel.perf_event_max_stack allows no frames");
	sampler.hears_module = !access("/sys/module/callchain_fix", F_OK) &&
			       find_module_event(&module_event);
	cpus = allocated(calloc(possible, sizeof(*cpus)));
	timers = allocated(calloc(possible, sizeof(*timers)));
	for (int number = 0; number < possible; number++)
		add_cpu(number, &timer, sampler.hears_module ? &module_event : NULL);
	for (unsigned int i = 0; i < sampler.cpu_count; i++)
		require(ioctl(cpus[i].timer, PERF_EVENT_IOC_ENABLE, 0), "enable a timer");
	return &sampler;
}

void sampler_stop(void)
{
	for (unsigned int i = 0; i < sampler.cpu_count; i++) {
		ioctl(cpus[i].timer, PERF_EVENT_IOC_DISABLE, 0);
		if (sampler.hears_module)
			close(cpus[i].module_event);
	}
}

/* Returns false when the CPU has no more. The module also tells other profilers' stacks. */
static bool next_news(struct cpu *cpu, struct news *news)
{
	const struct perf_event_header *header;

	while ((header = ring_next(cpu->ring, ANY_RECORD))) {
		void *copy = memcpy(allocated(malloc(header->size)), header, header->size);
		const struct record_trailer *trailer = copy + header->size - sizeof(*trailer);
		struct sample_record *sample = copy;

		if (header->type != PERF_RECORD_SAMPLE) {
			*news = (struct news){ trailer->time, copy };
			return true;
		}
		if (sample->id == cpu->timer_id) {
			*news = (struct news){ sample->time, copy, cpu->walk };
			cpu->walk = NULL;
			return true;
		}
		free(cpu->walk);
		cpu->walk = sample;
	}
	return false;
}

static void take_sample(const struct sample_record *record, const struct sample_record *walk,
			void (*take)(const struct sample *sample))
{
	uint64_t frames[walk ? walk->raw_size / sizeof(uint64_t) : 1];
	struct sample sample = { record->pid, record->tid };
	unsigned int depth = 0;
	uint32_t place;

	for (unsigned int i = 0; i < record->count; i++) {
		depth += record->addresses[i] < (uint64_t)PERF_CONTEXT_MAX;
		if (!sample.given.frames && record->addresses[i] == (uint64_t)PERF_CONTEXT_USER)
			sample.given = (struct user_stack){
				record->addresses + i + 1, record->count - i - 1
			};
	}
	sample.is_full = depth >= max_stack;
	if (walk && walk->tid == record->tid && walk->time >= record->time) {
		/* A dynamic array is described by its size and its offset, in 16 bits each. */
		memcpy(&place, walk->raw + frames_offset, sizeof(place));
		memcpy(frames, walk->raw + (uint16_t)place, place >> 16);
		sample.modules = (struct user_stack){
			frames, (place >> 16) / sizeof(*frames), walk->raw + end_offset
		};
	}
	take(&sample);
}

static int by_time(const void *one, const void *other)
{
	const struct news *first = one, *second = other;

	return ORDER(first->time, second->time);
}

void sampler_read(int milliseconds, void (*take)(const struct sample *sample))
{
	struct news *all = NULL, next;
	size_t count = 0, room = 0;

	poll(timers, sampler.cpu_count, milliseconds);
	for (unsigned int i = 0; i < sampler.cpu_count; i++) {
		while (next_news(&cpus[i], &next)) {
			if (count == room) {
				room = 2 * room + 256;
				all = allocated(reallocarray(all, room, sizeof(*all)));
			}
			all[count++] = next;
		}
	}
	if (count)
		qsort(all, count, sizeof(*all), by_time);
	for (struct news *news = all; news < all + count; news++) {
		if (news->record->type == PERF_RECORD_SAMPLE)
			take_sample((void *)news->record, news->walk, take);
		else if (news->record->type == PERF_RECORD_LOST)
			sampler.lost += ((struct lost_record *)news->record)->count;
		else
			processes_update(news->record);
		free(news->record);
		free(news->walk);
	}
	free(all);
}
