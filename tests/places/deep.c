// SPDX-License-Identifier: GPL-2.0-only
/* A chain of 1,200 distinct functions, numbered from 1000, with frames of 13 sizes. */
#include "walk.h"

#define FIRST 1000
#define COUNT 1200
#ifndef CALLED
#define CALLED COUNT
#endif
#define TEN(do, n) do(n##0) do(n##1) do(n##2) do(n##3) do(n##4) \
	do(n##5) do(n##6) do(n##7) do(n##8) do(n##9)
#define HUNDRED(do, n) TEN(do, n##0) TEN(do, n##1) TEN(do, n##2) TEN(do, n##3) TEN(do, n##4) \
	TEN(do, n##5) TEN(do, n##6) TEN(do, n##7) TEN(do, n##8) TEN(do, n##9)
#define ALL(do) HUNDRED(do, 10) HUNDRED(do, 11) HUNDRED(do, 12) HUNDRED(do, 13) HUNDRED(do, 14) \
	HUNDRED(do, 15) HUNDRED(do, 16) HUNDRED(do, 17) HUNDRED(do, 18) HUNDRED(do, 19) \
	HUNDRED(do, 20) HUNDRED(do, 21)

static void (*const links[COUNT + 1])(struct walk *);

#define DEFINE(n) static void link##n(struct walk *walk) \
	{ \
		PAD(walk, 1 + (n) % 13 * 4); \
		ENTER(walk); \
		(links[(n) + 1 - FIRST] ?: walk->bottom)(walk); \
		LEAVE(walk); \
	}
#define LIST(n) link##n,

ALL(DEFINE)
static void (*const links[])(struct walk *) = { ALL(LIST) 0 };

void chain(struct walk *walk)
{
	links[COUNT - CALLED](walk);
	asm volatile("" ::: "memory");
}
