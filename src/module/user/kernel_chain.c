// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows the chain of frame records that the kernel's own walk would take, beside the steps by
 * rules. The finder's kernel_fp stays on the first record that the walk has not passed, so the walk
 * can fall back on that chain at any frame.
 */
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

void pass_record_below_sp(struct user_walk *walk)
{
	const unsigned long record = walk->finder.kernel_fp;
	unsigned long next;

	if (walk->frame.interrupted &&
	    record == frame_sp(&walk->frame) - 2 * walk->finder.word_size &&
	    fetch_word(memory_of(&walk->finder), record, &next) && kernel_follows(record, next))
		walk->finder.kernel_fp = next;
}

bool pass_kernel_records(struct user_walk *walk, unsigned long from, unsigned long to,
			 unsigned long fp)
{
	const unsigned long first = walk->finder.kernel_fp;
	const bool may_be_record = kernel_follows(from, fp);
	unsigned long record, next;

	if (unlikely(first < from))
		pass_record_below_sp(walk);
	while (record = walk->finder.kernel_fp, record >= from && record < to) {
		const bool goes_on = walk->kernel_records_left &&
				     fetch_word(memory_of(&walk->finder), record, &next) &&
				     kernel_follows(record, next);

		walk->kernel_records_left -= goes_on;
		walk->finder.kernel_fp = goes_on ? next : NO_RECORD;
		from = record + 1;
	}
	/* A wrong rule can give the kernel's caller, and still leave its chain. */
	return record != first && (fp == record || (record == NO_RECORD && !may_be_record));
}
