/* SPDX-License-Identifier: GPL-2.0-only */
/* Judges each sample's user stack, and counts the results for each program. */
#ifndef TALLY_H
#define TALLY_H

#include <stddef.h>

#include "sampler.h"

/* The stacks that end in one function for one reason. All text is printable, and may be "". */
struct ending {
	const char *reason, *file, *symbol;
	uint64_t samples;
};

struct outcome {
	uint64_t whole;
	/* The commonest first. */
	struct ending *endings;
	size_t ending_count;
	/* Until tally_finish(), the set of places where stacks have ended. */
	void *places;
};

struct program {
	const char *name;
	uint64_t samples;
	/* Of what tools get, and under dry_run of what they would get. */
	struct outcome given, repaired;
	/* Under dry_run, the samples in which the module's stack may lack a true frame. */
	uint64_t losing;
};

struct tally {
	/* The one with the most samples first. */
	struct program *programs;
	size_t program_count;
	/* The sums of their counts. It has no endings. */
	struct program total;
};

void tally_sample(const struct sample *sample, bool dry_run);
struct tally tally_finish(void);

#endif
