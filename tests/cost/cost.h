/* SPDX-License-Identifier: GPL-2.0-only */
/* The stacks on which `cost` takes its samples. */
#ifndef COST_H
#define COST_H

#include <stdint.h>
#include <x86intrin.h>

#include "support.h"

#define NO_RECORD (~0UL)
#define TIMED(call) ({ uint64_t start = __rdtsc(); call; __rdtsc() - start; })

struct shape {
	const char *name;
	void (*prepare)(int size);
	/* Causes one sample, and returns the instructions that the call which caused it took. */
	uint64_t (*run)(int size);
};

/* Ends with an empty entry. */
extern const struct shape shapes[];

/* Times a system call in a function without a frame, whose `ret` is never reached. */
uint64_t on_forged_stack(void *sp, void *fp);
unsigned char *map_code(size_t size);
/* Puts a call at @at, and returns the address after it. */
unsigned char *after_call(unsigned char *at);

uint64_t without_frames(int frames);
void forge_mazes(int size);
uint64_t in_mazes(int rewritten);

#endif
