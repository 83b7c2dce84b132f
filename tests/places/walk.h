/* SPDX-License-Identifier: GPL-2.0-only */
/* For programs without frame pointers that know their true stack, and sample it. */
#ifndef WALK_H
#define WALK_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CALLERS 1280

struct walk {
	/* What the innermost function of a chain calls. */
	void (*bottom)(struct walk *walk);
	/* A return address that no stack has. It fills the frames, so that a wrong rule shows. */
	uintptr_t decoy;
	/* The pending return addresses, oldest first. */
	int depth;
	uintptr_t callers[MAX_CALLERS];
};

#define NOTE(walk, address) ((walk)->callers[(walk)->depth++] = (uintptr_t)(address))
#define ENTER(walk) NOTE(walk, __builtin_return_address(0))
#define LEAVE(walk) ((walk)->depth--)

/* Has a frame of @words, all decoys. */
#define PAD(walk, words) \
	volatile uintptr_t pad[words] __attribute__((unused)); \
	for (int i = 0; i < (words); i++) \
		pad[i] = (walk)->decoy

/* Calls two more functions, and then the bottom. Like all that call() calls, it does not ENTER. */
void chain(struct walk *walk);

extern struct walk the_walk;
/* Where report() finds its sample. */
extern struct ring *samples;

/* From now on, samples this thread's system calls of that @number. */
void watch(int number);
/* The same, into a ring of its own. A @max_stack of 0 is the host's. */
struct ring *watch_at_most(int number, int max_stack);
void call(const void *function, uintptr_t first, uintptr_t second);
/* Prints the new sample, and the truth: @ip under the pending calls. */
void report(uintptr_t ip);
/* The usual bottom: one sample of getppid, reported. */
void sample_here(struct walk *walk);
/* Calls @entry, whose report gets this @label. */
void observe_once(const void *entry, const char *label);
/* Calls it as "first", waits for the tables if the module is loaded, and calls it as "ready". */
void observe(const void *entry);

/* Maps a whole file as a library's text, at an address that suits a huge page. */
char *map_code(int file);
/* Of the ELF entry, which in the libraries is chain(). Their first text is at its file offset. */
void *entry_of(char *image);
int open_file(const char *path, int flags);

#endif
