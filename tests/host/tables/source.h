/* SPDX-License-Identifier: GPL-2.0-only */
/* A file in memory as the parser's source, which counts what the parser takes. */
#ifndef TABLES_SOURCE_H
#define TABLES_SOURCE_H

#include <callchain_fix/make_table.h>

struct table_source {
	const u8 *bytes;
	size_t size;
	/* If not 0, the call of that number fails: of reads, yields and allocations together. */
	unsigned long failing_call;
	/* A byte that has been read is another one at the next read. */
	bool restless;
	unsigned long calls, bytes_read, yields, holes, allowed_holes;
	/* The memory that is allocated, now and at most. */
	size_t memory, peak_memory;
};

/* As make_table(), and aborts if that breaks a promise of its headers. Free with kvfree(). */
enum table_verdict make_checked_table(struct table_source *source, size_t room,
				      struct unwind_table **table);
/* As table_rule_at(), likewise. */
struct table_rule checked_rule_at(const struct unwind_table *table, unsigned long offset);

#endif
