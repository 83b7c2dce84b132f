/* SPDX-License-Identifier: GPL-2.0-only */
/* The stacks on which `cost` takes its samples. */
#ifndef COST_H
#define COST_H

#include <stdint.h>

#include "support.h"

struct shape {
	const char *name;
	void (*prepare)(int size);
	/* Causes one sample, and returns the instructions that the call which caused it took. */
	uint64_t (*run)(int size);
};

/* Ends with an empty entry. */
extern const struct shape shapes[];

#endif
