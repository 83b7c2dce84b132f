// SPDX-License-Identifier: GPL-2.0-only
/*
 * fast_unwind, for 64-bit processes: takes the steps at which no fixup has anything to decide, in
 * one section of direct reads. At anything else it stops, and leaves that to the careful walk.
 */
#include <arch/chain_space.h>
#include <arch/recall.h>
#include <callchain_fix/user_walk.h>

static __always_inline bool follows_direct_call(unsigned long ip, unsigned long limit)
{
	const unsigned long __user *code;
	unsigned long before;

	if (!user_pointer(&code, ip - sizeof(before), limit))
		return false;
	unsafe_get_user(before, code, absent);
	return ends_with_direct_call(before);
absent:
	return false;
}

/* Whether the careful walk would take the record at @frame's pointer, which holds @ip, as it is. */
static __always_inline bool needs_no_care(const struct user_walk *walk,
					  const struct user_frame *frame, unsigned long ip,
					  unsigned long limit)
{
	const struct uprobe_state *uprobes = &walk->uprobes;

	if (ip == uprobes->trampoline || ip - uprobes->step_slot <= LONGEST_INSTRUCTION)
		return false;
	return !walk->own_fp || (frame->fp >= frame->sp && IS_ALIGNED(frame->fp, sizeof(long)) &&
				 follows_direct_call(ip, limit));
}

/*
 * Stores the callers of @frame, and moves it along. Returns whether the chain has ended.
 * @walk is NULL if no uprobe and no frame pointer can need care.
 */
static __always_inline bool follow_records(struct user_frame *frame, struct space *space,
					   const struct user_walk *walk, unsigned long limit)
{
	const unsigned long __user *record;
	unsigned long fp, ip, above;

	if (space->next == space->end)
		return true;
	do {
		/* One comparison tests both ends of the range. */
		if (!user_pointer(&record, frame->fp - LOWEST_RECORD, limit - LOWEST_RECORD))
			return !walk || frame->fp >= LOWEST_RECORD ||
			       fixup_on(walk->context, FIXUP_USER_CALLER);
		record += LOWEST_RECORD / sizeof(*record);
		unsafe_get_user(ip, &record[1], ended);
		unsafe_get_user(above, &record[2], stopped);
		if (unlikely(may_begin_signal_frame(above, sizeof(long))) ||
		    (walk && !needs_no_care(walk, frame, ip, limit)))
			return false;
		unsafe_get_user(fp, &record[0], ended);
		*space->next++ = ip;
		frame->ip = ip;
		frame->sp = frame->fp + 2 * sizeof(long);
		frame->fp = fp;
	} while (likely(space->next != space->end));
ended:
	return true;
stopped:
	return false;
}

bool fast_unwind_callers(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	const unsigned long limit = TASK_SIZE_MAX;
	struct user_frame frame = walk->frame;
	struct space space = space_in(chain);
	bool ended;

	if (space.next == space.end || !is_plain_64_bit(walk->regs) ||
	    !user_reads_begin(frame.sp, space.next))
		return true;
	ended = follow_records(&frame, &space, walk, limit);
	user_reads_end();

	keep_frames(chain, space);
	walk->frame = frame;
	return !ended;
}

/*
 * What user_caller and signal_frames do at the top of a stack, if the cache knows each function
 * and none gives back another frame pointer. Stores the frames up to the first that has a record.
 */
static __always_inline unsigned int pass_bare_functions(struct user_frame *frame,
							struct space *space,
							struct scan_cache *cache,
							unsigned long limit)
{
	u64 question = scan_question(current->mm, FUNCTION_BUDGET, sizeof(long));
	const u64 *last = space->next + MAX_FRAMELESS;
	const unsigned long __user *pointer;
	const struct answer *answer;
	unsigned long word, slot;
	unsigned int outcome;

	for (;; question |= AFTER_CALL) {
		*space->next++ = frame->ip;
		if (!user_pointer(&pointer, frame->sp, limit))
			return 0;
		unsafe_get_user(word, pointer, unusual);
		if (unlikely(may_begin_signal_frame(word, sizeof(long))) ||
		    !recall(&answer, cache, frame->ip, question, limit))
			return 0;

		slot = frame->sp + answer->slot.offset;
		if (answer->kind != ANSWER_BARE)
			break;
		/* A record at or below the slot needs a closer look. */
		if (unlikely(space->next > last) ||
		    unlikely(frame->fp < slot && frame->fp + sizeof(long) >= frame->sp) ||
		    !user_pointer(&pointer, slot, limit))
			return 0;
		unsafe_get_user(frame->ip, pointer, unusual);
		if (unlikely(!follows_direct_call(frame->ip, limit)))
			return 0;
		frame->sp = slot + sizeof(long);
	}

	outcome = question & AFTER_CALL ? FAST_WALKED | FAST_REPAIRED : FAST_WALKED;
	if (answer->kind == ANSWER_BY_SP)
		return slot == frame->fp + sizeof(long) ? outcome : 0;
	if (answer->kind == ANSWER_BY_FP)
		return answer->slot.offset == sizeof(long) ? outcome : 0;
	/* At an interrupted instruction, the careful walk would look for other evidence. */
	if (answer->kind == ANSWER_NONE && question & AFTER_CALL)
		return outcome | FAST_GAVE_UP;
unusual:
	return 0;
}

unsigned int fast_unwind_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
			      struct scan_cache *cache)
{
	struct space space = space_in(chain);
	struct user_frame frame;
	unsigned int outcome;
	unsigned long limit;

	if (unlikely(space.end - space.next <= MAX_FRAMELESS || has_hit_uprobe() || !current->mm ||
		     !is_plain_64_bit(regs)) ||
	    !user_reads_begin(user_stack_pointer(regs), space.next))
		return 0;
	limit = TASK_SIZE_MAX;
	frame = (struct user_frame){
		.ip = instruction_pointer(regs), .sp = user_stack_pointer(regs),
		.fp = frame_pointer(regs),
	};
	outcome = pass_bare_functions(&frame, &space, cache, limit);
	if (unlikely(!outcome || !follow_records(&frame, &space, NULL, limit))) {
		user_reads_end();
		return 0;
	}
	user_reads_end();
	keep_frames(chain, space);
	return outcome;
}
