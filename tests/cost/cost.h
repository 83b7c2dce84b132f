/* SPDX-License-Identifier: GPL-2.0-only */
/* The stacks on which `cost` and `stall` take their samples. */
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

const struct shape *prepare_shape(const char *name, int size);

/* Is sampled in a function without a frame. `cost` and `stall` each have their own. */
uint64_t on_forged_stack(void *sp, void *fp);
unsigned char *map_code(size_t size);
/* Puts a call at @at, and returns the address after it. */
unsigned char *after_call(unsigned char *at);
/* Puts a conditional jump to an unmapped page at @at, and returns the address after it. */
unsigned char *after_jump_to_hole(unsigned char *at);
/* Puts code that spends a scan's budget at @start, and returns @start. @end may be null. */
unsigned char *put_tangle(unsigned char *start, bool with_hole, unsigned char **end);

void forge_records(int stride);
void forge_far_records(int direction);
void forge_unreadable_callers(int stride);
void forge_nested_signals(int tangled);
uint64_t on_records(int size);

uint64_t without_frames(int frames);
void forge_mazes(int size);
void forge_mazes_to_hole(int size);
uint64_t in_mazes(int rewritten);

#endif
