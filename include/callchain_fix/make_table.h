/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes the unwind table of an ELF file, whose every byte may be hostile and may change. */
#ifndef CALLCHAIN_FIX_MAKE_TABLE_H
#define CALLCHAIN_FIX_MAKE_TABLE_H

#include <callchain_fix/table.h>

/* A file past one of these limits is REFUSED_TOO_LARGE. */
#define MAX_SEGMENTS 64
/* From the first executable byte of the file to the last. */
#define MAX_TEXT_SIZE (1U << 30)
/* Text and unwind data lie below this offset. */
#define MAX_FILE_OFFSET 0xffff0000U
/* A CIE counts each time that it is read. */
#define MAX_EH_FRAME_SIZE (128U << 20)
#define MAX_FDES (4U << 20)
/* The rows, while they are being collected. */
#define MAX_DRAFT_SIZE (128U << 20)
/* A table may be larger than the text by this much. */
#define TABLE_SIZE_FLOOR (64U << 10)

/* A table, or why the file has none. */
enum table_verdict {
	TABLE_MADE,
	/* No ELF file for this architecture, or one with neither .eh_frame nor pclntab. */
	REFUSED_NO_UNWIND_DATA,
	REFUSED_MALFORMED,
	REFUSED_TOO_LARGE,
	REFUSED_NO_MEMORY,
	REFUSED_UNREADABLE,
	/* These two are given before the file is read. */
	REFUSED_FILE_SYSTEM,
	REFUSED_WRITABLE,
	VERDICT_COUNT
};

/* The kernel and the host's tests each supply this type, and the four functions after it. */
struct table_source;

/* Copies all @size bytes. Each call looks up a page, so read hundreds of bytes at a time. */
bool source_read(struct table_source *source, u64 offset, void *to, size_t size);
/* From now on so many reads may lie in pages of zeroes, which otherwise show a forged file. */
void source_allow_zeroes(struct table_source *source, unsigned int reads);
/* To be called at least once in 100 microseconds of work. It may sleep. With false, give up. */
bool source_yield(struct table_source *source);
/* Not cleared, and NULL if there is no memory. kvfree() takes it back. */
void *table_alloc(size_t size);

/*
 * A table that would be larger than @room is REFUSED_NO_MEMORY, and a failed read or yield is
 * REFUSED_UNREADABLE. The caller frees *@table, which is set only with TABLE_MADE.
 *
 * Besides the table, this takes up to 1 MiB and a draft. A draft that would be larger than
 * 8 times @room, plus 64 KiB, is REFUSED_NO_MEMORY too.
 */
enum table_verdict make_table(struct table_source *source, u64 file_size, size_t room,
			      struct unwind_table **table);

#endif
