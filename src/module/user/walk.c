// SPDX-License-Identifier: GPL-2.0-only
/*
 * The frame-pointer walk of a user stack. Where no fixup acts, it gives exactly what the kernel
 * gives. Each step stores a frame, so max_stack bounds it, whatever the process has written.
 */
#include <linux/uaccess.h>

#include <callchain_fix/machine.h>
#include <callchain_fix/user_walk.h>

/* Reads up to two words. This accessor refuses while another process's memory is loaded. */
static bool read_words(const struct user_walk *walk, unsigned long *words, unsigned long address,
		       unsigned int count)
{
	const void __user *from = (const void __user *)address;
	u32 narrow[2];
	unsigned int i;

	if (walk->word_size == sizeof(long))
		return !copy_from_user_nmi(words, from, count * sizeof(long));
	if (copy_from_user_nmi(narrow, from, count * sizeof(u32)))
		return false;
	for (i = 0; i < count; i++)
		words[i] = narrow[i];
	return true;
}

static bool return_from_entry(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	unsigned long caller;

	if (!read_words(walk, &caller, frame->sp, 1))
		return false;
	frame->ip = caller;
	frame->sp += walk->word_size;
	return true;
}

static bool follow_fp(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	unsigned long record[2];

	if (!read_words(walk, record, frame->fp, 2))
		return false;
	*frame = (struct user_frame){
		.ip = record[1], .sp = frame->fp + 2 * walk->word_size, .fp = record[0],
	};
	return true;
}

bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs, struct tally *tally)
{
	struct user_walk walk;
	bool at_entry;

	if (!fixup_on(tally, FIXUP_URETPROBE) || !uprobe_state_read(&walk.uprobes))
		return false;

	walk.word_size = user_word_size(regs);
	if (!walk.word_size) {
		if (walk.uprobes.instances)
			fixup_gave_up(tally, FIXUP_URETPROBE);
		return false;
	}

	walk.tally = tally;
	walk.frame = (struct user_frame){
		.ip = instruction_pointer(regs),
		.sp = user_stack_pointer(regs),
		.fp = frame_pointer(regs) & GENMASK(walk.word_size * BITS_PER_BYTE - 1, 0),
	};
	uretprobe_begin(&walk);
	at_entry = walk.uprobes.hit && stock_walk_sees_entry(walk.uprobes.hit, regs);

	while (uretprobe_recover(&walk) && !perf_callchain_store(chain, walk.frame.ip)) {
		if (!(at_entry && return_from_entry(&walk)) && !follow_fp(&walk))
			break;
		at_entry = false;
	}
	return true;
}
