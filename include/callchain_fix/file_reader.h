/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads numbers from a stretch of a hostile file. Past its end, and after a failure, they are 0. */
#ifndef CALLCHAIN_FIX_FILE_READER_H
#define CALLCHAIN_FIX_FILE_READER_H

#include <callchain_fix/make_table.h>

/* It divides a page, so no page is read of which no byte is needed. */
#define READER_WINDOW 1024

/* What all steps of making one table share. */
struct table_job {
	struct table_source *source;
	u64 file_size;
	size_t room;
	/* TABLE_MADE, until the first refusal. */
	enum table_verdict verdict;
	/* Of a register, and of an address in the file. They differ for x32. */
	unsigned int word_size, address_size;
	/* Since the last yield. */
	unsigned int steps;
};

struct file_reader {
	const u8 *next, *stop;
	struct table_job *job;
	/* In the file: the start of the window, and the end of the stretch. */
	u64 base, end;
	unsigned int filled;
	/* Since the last seek, a read has given something else than the stretch's bytes. */
	bool overrun;
	u8 window[READER_WINDOW];
};

static inline bool refused(const struct table_job *job)
{
	return job->verdict != TABLE_MADE;
}

/* Returns false. */
static inline bool refuse(struct table_job *job, enum table_verdict verdict)
{
	if (!refused(job))
		job->verdict = verdict;
	return false;
}

#define STEPS_PER_YIELD 1024

void yield_job(struct table_job *job);

/* A step is some tens of instructions, or one miss of the cache. Returns whether to go on. */
static inline bool take_steps(struct table_job *job, unsigned int steps)
{
	job->steps += steps;
	if (unlikely(job->steps >= STEPS_PER_YIELD))
		yield_job(job);
	return !refused(job);
}

void reader_init(struct file_reader *reader, struct table_job *job);
/* Any numbers will do: the stretch is cut to the file. */
void reader_seek(struct file_reader *reader, u64 from, u64 size);
void reader_skip(struct file_reader *reader, u64 size);
u8 read_next_window(struct file_reader *reader);
void read_bytes(struct file_reader *reader, void *to, size_t size);
/* Little-endian, of up to 8 bytes. */
u64 read_unsigned(struct file_reader *reader, unsigned int size);
u64 read_leb128(struct file_reader *reader, bool is_signed);

static inline u64 reader_offset(const struct file_reader *reader)
{
	return reader->base + (reader->next - reader->window);
}

static inline u64 reader_left(const struct file_reader *reader)
{
	return reader->end - reader_offset(reader);
}

static inline bool reader_at_end(const struct file_reader *reader)
{
	return reader->next == reader->stop && !reader_left(reader);
}

static inline u8 read_byte(struct file_reader *reader)
{
	if (unlikely(reader->next == reader->stop))
		return read_next_window(reader);
	return *reader->next++;
}

static inline u64 read_uleb128(struct file_reader *reader)
{
	if (reader->next != reader->stop && *reader->next < 0x80)
		return *reader->next++;
	return read_leb128(reader, false);
}

static inline s64 read_sleb128(struct file_reader *reader)
{
	return read_leb128(reader, true);
}

#endif
