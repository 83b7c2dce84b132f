/* SPDX-License-Identifier: GPL-2.0-only */
/* What a survey has found, its advice, and its report. */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "tally.h"

struct findings {
	double seconds;
	unsigned int frequency;
	struct sampler sampler;
	/* @compares is dry_run, with a module that tells its stacks. */
	bool loaded, dry_run, compares;
	/* In sysfs, even if the sampler does not hear the module. */
	bool counts_ends;
	/* Of all profilers on the host, if the module counts its time. */
	bool has_cost;
	double ns_per_sample, cpu_percent;
	struct tally tally;
};

struct advice {
	/* One word for scripts. */
	const char *action, *text;
};

/* The list ends with an empty entry. */
const struct advice *advise(const struct findings *findings);

void print_findings(const struct findings *findings);
void print_findings_as_json(const struct findings *findings);

#endif
