/* SPDX-License-Identifier: GPL-2.0-only */
/* The cases of `callchain-fix check`. Each runs in a process of its own, which frees it all. */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stddef.h>

#include "command.h"
#include "machine.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define __noreturn __attribute__((noreturn))
#define __printf(text, first) __attribute__((format(printf, text, first)))

#define MAX_FRAMES 127
#define MAX_BLAMED 4

struct check_case {
	const char *name;
	/* The fixup that the case is about. */
	const char *fixup;
	void (*run)(const void *argument);
	const void *argument;
	/* If the loaded module has its fixup off, as older ones do by default, it must be named. */
	bool optional;
	/* Another fixup that it cannot be right without. */
	const char *also_needs;
};

enum verdict { VERDICT_RIGHT, VERDICT_WRONG, VERDICT_SKIPPED, VERDICT_COUNT };

struct totals {
	unsigned int verdicts[VERDICT_COUNT], errors;
};

struct named_stack {
	unsigned int count;
	char frames[MAX_FRAMES][128];
};

struct result {
	unsigned int stacks, wrong_stacks;
	/* Why the case was skipped; empty if it was not. */
	char reason[256];
	/* The case could have run here, and has failed to. */
	bool is_error;
	/* The fixups that repair the wrong stacks, and the first such stack. */
	const char *blamed[MAX_BLAMED];
	const char *source;
	struct named_stack seen, truth;
};

/* Each list ends with an empty entry, and the lists with NULL. */
extern const struct check_case *const case_lists[];

extern const struct check_case *running_case;
extern struct result *result;

/*
 * These end the running case, or without one the command. skip() is for what the host lacks, and
 * fail() for an error. require() skips if @value is negative, and adds errno.
 */
void __noreturn __printf(1, 2) fail(const char *format, ...);
void __noreturn __printf(1, 2) skip(const char *format, ...);
long __printf(2, 3) require(long value, const char *format, ...);

static inline enum verdict verdict_of(const struct result *outcome)
{
	if (outcome->wrong_stacks)
		return VERDICT_WRONG;
	return outcome->reason[0] ? VERDICT_SKIPPED : VERDICT_RIGHT;
}

#endif
