/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes whose files a stress run makes unwind tables of. */
#ifndef FILES_H
#define FILES_H

#include "stress.h"

#define PAGE 4096

/* An ELF file in memory. */
struct image {
	unsigned char *bytes;
	size_t size;
	/* The offset of a function that runs without a loader, or 0. */
	size_t entry;
};

extern struct image specimen_image;

/* Both leave the code as it is. */
void mutate(struct image *image);
void write_lies(struct image *image);

/* Maps a file as code, at one of a few places from FORGED_START on. */
char *map_code(int file, size_t size, int place);
/* Runs a copy of the specimen for a moment, under every source of stacks. */
void run_specimen(const char *code);

void stall_fuse(void);

#endif
