/* SPDX-License-Identifier: GPL-2.0-only */
/* Stacks, seen and true, and the judgement between them. */
#ifndef STACK_H
#define STACK_H

#include <stdint.h>

#include "check.h"
#include "symbols.h"

/* Any of @span addresses from @address on. A seen frame has a span of 1. */
struct frame {
	uint64_t address, span;
};

/* The top frame comes first. */
struct stack {
	unsigned int count;
	struct frame frames[MAX_FRAMES];
};

/* How many frames the host's kernel.perf_event_max_stack allows. */
unsigned int frame_limit(void);

/* Leaves out perf's context markers. */
struct stack stack_from(const uint64_t *addresses, size_t count);
struct stack on_top(uint64_t address, struct stack callers);
struct stack anywhere_in(struct symbol function, struct stack callers);
struct stack without_top(struct stack stack);

/* Adds one stack to the result of the running case. @source names who took it. */
void judge(const char *source, const struct stack *seen, const struct stack *truth);
/* The same, where any frames may stand on top of @truth. */
void judge_bottom(const char *source, const struct stack *seen, const struct stack *truth);

#endif
