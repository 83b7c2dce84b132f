// SPDX-License-Identifier: GPL-2.0-only
/* The parser's only access to the file: a window that is filled when a byte of it is needed. */
#include <linux/bitops.h>
#include <linux/kernel.h>

#include <callchain_fix/file_reader.h>

void yield_job(struct table_job *job)
{
	job->steps = 0;
	if (!refused(job) && !source_yield(job->source))
		refuse(job, REFUSED_UNREADABLE);
}

void reader_init(struct file_reader *reader, struct table_job *job)
{
	reader->job = job;
	reader->base = 0;
	reader->filled = 0;
	reader_seek(reader, 0, 0);
}

/* @offset is not past the end of the stretch. */
static void move_to(struct file_reader *reader, u64 offset)
{
	if (offset - reader->base > reader->filled) {
		reader->base = offset;
		reader->filled = 0;
	}
	reader->next = reader->window + (offset - reader->base);
	reader->stop = reader->window + min_t(u64, reader->filled, reader->end - reader->base);
}

void reader_seek(struct file_reader *reader, u64 from, u64 size)
{
	u64 file_size = reader->job->file_size;

	from = min(from, file_size);
	reader->end = from + min(size, file_size - from);
	reader->overrun = false;
	move_to(reader, from);
}

void reader_skip(struct file_reader *reader, u64 size)
{
	if (size > reader_left(reader)) {
		size = reader_left(reader);
		reader->overrun = true;
	}
	move_to(reader, reader_offset(reader) + size);
}

static bool fill_window(struct file_reader *reader, u64 offset)
{
	struct table_job *job = reader->job;
	unsigned int size;

	if (!take_steps(job, READER_WINDOW / 2))
		return false;
	reader->base = round_down(offset, READER_WINDOW);
	size = min_t(u64, READER_WINDOW, job->file_size - reader->base);
	reader->filled = source_read(job->source, reader->base, reader->window, size) ? size : 0;
	move_to(reader, offset);
	return reader->filled || refuse(job, REFUSED_UNREADABLE);
}

u8 read_next_window(struct file_reader *reader)
{
	if (reader_left(reader) && fill_window(reader, reader_offset(reader)))
		return *reader->next++;
	reader->overrun = true;
	return 0;
}

void read_bytes(struct file_reader *reader, void *to, size_t size)
{
	u8 *bytes = to;

	while (size--)
		*bytes++ = read_byte(reader);
}

u64 read_unsigned(struct file_reader *reader, unsigned int size)
{
	const u8 *bytes = reader->next;
	unsigned int i;
	u64 value = 0;

	if (size == sizeof(u32) && reader->stop - bytes >= sizeof(u32)) {
		reader->next += sizeof(u32);
		return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24;
	}
	for (i = 0; i < size; i++)
		value |= (u64)read_byte(reader) << i * BITS_PER_BYTE;
	return value;
}

u64 read_leb128(struct file_reader *reader, bool is_signed)
{
	unsigned int bits = 0;
	u64 value = 0;
	u8 byte;

	do {
		if (bits >= 64) {
			reader->overrun = true;
			return 0;
		}
		byte = read_byte(reader);
		value |= (u64)(byte & 0x7f) << bits;
		bits += 7;
	} while (byte & 0x80);
	return is_signed && bits < 64 ? sign_extend64(value, bits - 1) : value;
}
