// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of a user stack. Where no fixup acts, it gives exactly what the kernel gives. Each
 * step stores a frame, so max_stack bounds it, whatever the process has written.
 */
#include <callchain_fix/frameless.h>
#include <callchain_fix/machine.h>

#define UPROBE_FIXUPS (BIT(FIXUP_URETPROBE) | BIT(FIXUP_UPROBE_STEP))

bool read_user_words(const struct user_walk *walk, unsigned long *words, unsigned long address,
		     unsigned int count)
{
	u32 narrow[MAX_USER_WORDS];
	unsigned int i;

	if (walk->word_size == sizeof(long))
		return read_user(words, address, count * sizeof(long));
	if (!read_user(narrow, address, count * sizeof(u32)))
		return false;
	for (i = 0; i < count; i++)
		words[i] = narrow[i];
	return true;
}

/* What some kernels do at a uprobe on an instruction that often begins a function. */
static bool stock_adds_caller(const struct user_walk *walk, unsigned long *caller)
{
	const struct user_frame *frame = &walk->frame;

	return walk->uprobes.hit && frame->interrupted &&
	       frame->ip == instruction_pointer(walk->regs) &&
	       stock_walk_sees_entry(walk->uprobes.hit, walk->regs) &&
	       read_user_words(walk, caller, frame->sp, 1);
}

static bool return_from_entry(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	unsigned long caller;

	if (!stock_adds_caller(walk, &caller))
		return false;
	*frame = (struct user_frame){
		.ip = caller, .sp = frame->sp + walk->word_size, .fp = frame->fp,
	};
	return true;
}

static bool follow_fp(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	bool ends = frame->fp < LOWEST_RECORD && fixup_on(walk->context, FIXUP_USER_CALLER);
	unsigned long record[3] = {};

	/* The read would serve only the counter, and nearly always cost a page fault. */
	if (ends && fixup_on(walk->context, FIXUP_FAST_UNWIND))
		return false;
	if (!stock_follows_record(frame->fp) && !user_caller_vouches(walk))
		return false;
	/* On x86 a third word costs no more to read, and rules out most frames as signal frames. */
	if (!read_user_words(walk, record, frame->fp, HAS_LINK_REGISTER ? 2 : 3) &&
	    (offset_in_page(frame->fp) <= PAGE_SIZE - sizeof(record) ||
	     !read_user_words(walk, record, frame->fp, 2)))
		return false;
	if (ends) {
		fixup_repaired(walk->context, FIXUP_USER_CALLER);
		return false;
	}
	*frame = (struct user_frame){
		.ip = user_return_address(record[1]), .sp = frame->fp + 2 * walk->word_size,
		.fp = next_user_record(frame->fp, record[0]),
		.no_signal = !may_begin_signal_frame(record[2], walk->word_size),
	};
	return true;
}

static bool step(struct user_walk *walk)
{
	enum step result = signal_frames_step(walk);
	unsigned long false_caller;

	if (result == STEP_NOT_MINE)
		result = is_frameless(walk) ? frameless_step(walk) : user_caller_step(walk);
	if (result == STEP_FRAMED) {
		if (stock_adds_caller(walk, &false_caller))
			fixup_repaired(walk->context, FIXUP_USER_CALLER);
		return follow_fp(walk);
	}
	if (result == STEP_NOT_MINE)
		return return_from_entry(walk) || follow_fp(walk);
	return result == STEP_TAKEN;
}

/* Stores the frames that need no care. Returns false if the chain has ended. */
static __always_inline bool hurry(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
				  bool probed)
{
	if (!fixup_on(walk->context, FIXUP_FAST_UNWIND))
		return true;
	if (is_frameless(walk))
		return probed || fast_unwind_frameless(walk, chain);
	return !walk->frame.no_signal || walk->frames_left || fast_unwind_callers(walk, chain);
}

bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context)
{
	struct user_walk walk = { .regs = regs, .context = context };
	bool probed = uprobe_state_read(&walk.uprobes);

	if (!walk_is_wanted(context, fixups_of(HOOK_USER_WALK) & ~(probed ? 0 : UPROBE_FIXUPS)))
		return false;

	walk.word_size = user_word_size(regs);
	if (!is_frameless(&walk))
		context->gave_up |= context->active & BIT(FIXUP_FRAMELESS);
	if (!walk.word_size) {
		context->gave_up |= context->active & BIT(FIXUP_USER_CALLER);
		if (walk.uprobes.instances)
			context->gave_up |= context->active & BIT(FIXUP_URETPROBE);
		return false;
	}

	walk.frame = (struct user_frame){
		.ip = instruction_pointer(regs),
		.sp = user_stack_pointer(regs),
		.fp = user_word(&walk, frame_pointer(regs)),
		.interrupted = true,
	};
	if (probed)
		uretprobe_begin(&walk);
	user_caller_begin(&walk);
	signal_frames_begin(&walk);

	do {
		if (!probed)
			continue;
		uprobe_step_recover(&walk);
		if (!uretprobe_recover(&walk))
			break;
	} while (!perf_callchain_store(chain, walk.frame.ip) && hurry(&walk, chain, probed) &&
		 step(&walk));
	return true;
}
