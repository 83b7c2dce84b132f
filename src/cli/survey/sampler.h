/* SPDX-License-Identifier: GPL-2.0-only */
/* Timer samples of all CPUs, each with what the module has said of its user stack. */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of a deeper stack the module tells only so many, the outermost. */
#define MOST_TOLD_FRAMES 200

struct user_stack {
	const uint64_t *frames;
	unsigned int count;
	/* The module's reason for its end, or NULL. */
	const char *end;
};

struct sample {
	pid_t pid, tid;
	/* What tools get, and the module's own stack. The second has no @end if it is unknown. */
	struct user_stack given, modules;
	/* With the kernel's frames it has as many as kernel.perf_event_max_stack allows. */
	bool is_full;
};

struct sampler {
	unsigned int cpu_count;
	/* Whether the module tells its stacks. */
	bool hears_module;
	/* Records for which a ring buffer had no room. */
	uint64_t lost;
};

const struct sampler *sampler_start(unsigned int frequency);
/* Waits up to @milliseconds, and gives @take the samples that have come, in order of time. */
void sampler_read(int milliseconds, void (*take)(const struct sample *sample));
void sampler_stop(void);

#endif
