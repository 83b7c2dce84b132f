// SPDX-License-Identifier: GPL-2.0-only
/* The evidence that a word on a user stack is a return address. */
#include <callchain_fix/machine.h>
#include <callchain_fix/user_code.h>
#include <callchain_fix/user_walk.h>

bool is_user_return(struct user_walk *walk, unsigned long slot, unsigned long word)
{
	struct user_frame caller = {
		.ip = unprobed_return(walk, slot, user_return_address(word)),
		.sp = slot + walk->word_size,
	};

	return follows_user_call(caller.ip) || is_restorer(walk, &caller);
}

bool holds_return_address(struct user_walk *walk, unsigned long slot, unsigned long *word)
{
	return read_user_words(walk, word, slot, 1) && is_user_return(walk, slot, *word);
}

bool fp_is_frame(struct user_walk *walk)
{
	const struct user_frame *frame = &walk->frame;
	unsigned long word;

	return frame->fp >= frame->sp && IS_ALIGNED(frame->fp, walk->word_size) &&
	       holds_return_address(walk, frame->fp + walk->word_size, &word);
}

bool was_just_called(struct user_walk *walk, unsigned long *slot, unsigned long *caller)
{
	struct memory *memory = &walk->context->scan->memory;
	const struct user_frame *frame = &walk->frame;

	return frame->interrupted && return_at_entry(&walk->registers, memory, slot, caller) &&
	       call_leads_to(unprobed_return(walk, *slot, *caller), frame->ip, &walk->registers,
			     memory);
}
