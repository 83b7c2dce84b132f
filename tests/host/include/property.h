/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded trials. A failure names its seed. */
#ifndef PROPERTY_H
#define PROPERTY_H

#include <stdio.h>
#include <stdlib.h>

/* One for all files of a test. */
unsigned int seed __attribute__((common));

static inline void expect(int holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "seed %u, line %d: %s\n", seed, line, text);
	exit(1);
}

#define EXPECT(condition) expect(!!(condition), #condition, __LINE__)

static inline unsigned long below(unsigned long limit)
{
	return random() % limit;
}

static inline void for_seeds(unsigned int count, void (*trial)(void))
{
	for (seed = 1; seed <= count; seed++) {
		srandom(seed);
		trial();
	}
}

#endif
