// SPDX-License-Identifier: GPL-2.0-only
/* Stacks without frame pointers: an ordinary one, and the costliest that a process can forge. */
#pragma GCC optimize("omit-frame-pointer")
#include <string.h>
#include <unistd.h>

#include "cost.h"

#define MAZES 4
#define MAZE_SIZE 8192
#define MAZE_PUSHES 7
#define MAZE_LOADS 650
#define PUSH_BX 0x53
/* mov 0x1000(%rsp), %rbx */
#define LOAD_BX "\x48\x8b\x9c\x24\x00\x10\x00\x00"
/* add $64, %rsp; ret */
#define LEAVE_MAZE "\x48\x83\xc4\x40\xc3"

static volatile int sink;
static uint64_t cost;
static void *stack[1024];
static unsigned char *maze_ends[MAZES];

static PROBED void level0(int frames)
{
	cost = TIMED(getppid());
}

/* Each is code of its own, which saves registers and has some work left after its call. */
#define LEVEL(name, callee)					\
	static PROBED void name(int frames)			\
	{							\
		int before = sink, other = sink;		\
								\
		(frames > 2 ? callee : level0)(frames - 1);	\
		if (sink != before)				\
			sink = other + frames;			\
	}
#define FOUR_LEVELS(name, callee) \
	LEVEL(name##1, callee) LEVEL(name##2, name##1) LEVEL(name##3, name##2) LEVEL(name, name##3)
#define SIXTEEN_LEVELS(name, callee)					\
	FOUR_LEVELS(name##a, callee) FOUR_LEVELS(name##b, name##a)	\
	FOUR_LEVELS(name##c, name##b) FOUR_LEVELS(name, name##c)

SIXTEEN_LEVELS(lower, level0)
SIXTEEN_LEVELS(upper, lower)

/* Below these come cost's own four frames and libc's three, and above them one of libc. */
uint64_t without_frames(int frames)
{
	upper(frames - 9);
	return cost;
}

/* Functions whose rules rest on as much code as the cache keeps, and are slow to find. */
static void put_mazes(bool with_hole)
{
	unsigned char *code = map_code(MAZES * MAZE_SIZE);

	for (int copy = 0; copy < MAZES; copy++) {
		unsigned char *at = after_call(code + copy * MAZE_SIZE);

		for (int frame = copy; frame < MAX_FRAMES; frame += MAZES)
			stack[2 * frame] = at;
		if (with_hole)
			at = after_jump_to_hole(at);
		at = memset(at, PUSH_BX, MAZE_PUSHES) + MAZE_PUSHES;
		for (int i = 0; i < MAZE_LOADS; i++)
			at = mempcpy(at, LOAD_BX, sizeof(LOAD_BX) - 1);
		maze_ends[copy] = mempcpy(at, LEAVE_MAZE, sizeof(LEAVE_MAZE) - 1);
	}
}

void forge_mazes(int size)
{
	put_mazes(false);
}

void forge_mazes_to_hole(int size)
{
	put_mazes(true);
}

uint64_t in_mazes(int rewritten)
{
	for (int copy = 0; copy < MAZES; copy++)
		maze_ends[copy][8] += rewritten;
	return on_forged_stack(stack, (void *)NO_RECORD);
}
