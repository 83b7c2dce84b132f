// SPDX-License-Identifier: GPL-2.0-only
/*
 * fast_unwind, for frameless: applies cached rules in one section of direct reads. At a frame
 * where the careful step could decide otherwise, it stops and leaves that frame to it.
 */
#include <arch/chain_space.h>
#include <arch/frameless_steps.h>

#define CALL_INDIRECT 0xff

struct bases {
	unsigned long bx;
	bool bx_known, fp_known;
};

static __always_inline struct register_rule rule_for(const struct answer *answer, unsigned int reg)
{
	return answer->tracked[__const_hweight32(USER_TRACKED & (BIT(reg) - 1))];
}

static __always_inline bool read_word(unsigned long *word, unsigned long address,
				      unsigned long limit)
{
	const unsigned long __user *pointer;

	if (!user_pointer(&pointer, address, limit))
		return false;
	unsafe_get_user(*word, pointer, absent);
	return true;
absent:
	return false;
}

/* A preserved register is left alone, taken from the frame at @slot, or unknown. */
static __always_inline bool restore(unsigned long *value, bool *known, const struct answer *answer,
				    unsigned int reg, unsigned long base, unsigned long limit)
{
	struct register_rule rule = rule_for(answer, reg);

	if (rule.addend)
		return false;
	if (rule.loaded) {
		*known = true;
		return rule.base == answer->slot.base &&
		       read_word(value, base + rule.offset, limit);
	}
	if (rule.base != GPR_NONE)
		return rule.base == reg && !rule.offset;
	*known = false;
	*value = 0;
	return true;
}

/* By a register, by one with a byte's offset, and through the GOT. */
static __always_inline bool ends_with_common_call(u64 before)
{
	u16 two = before >> 48, three = before >> 40, six = before >> 16;

	return (two & 0xf8ff) == (0xd000 | CALL_INDIRECT) || six == (0x1500 | CALL_INDIRECT) ||
	       ((three & 0xf8ff) == (0x5000 | CALL_INDIRECT) && (three & 0x700) != 0x400);
}

static __always_inline bool is_caller(unsigned long caller, unsigned long ip,
				      struct rule_origin origin, unsigned long limit)
{
	unsigned long before;

	if (!read_word(&before, caller - sizeof(before), limit))
		return false;
	if (ends_with_direct_call(before))
		return !origin.from_entry || caller + (s32)(before >> 32) == ip - origin.from_entry;
	return !origin.guessed && ends_with_common_call(before);
}

static __always_inline bool step(struct user_frame *frame, struct bases *bases,
				 const struct answer *answer, unsigned long limit)
{
	const struct register_rule slot_rule = answer->slot, sp_rule = rule_for(answer, GPR_SP);
	unsigned long base = slot_rule.base == GPR_SP ? frame->sp : frame->fp;
	unsigned long slot = base + slot_rule.offset, fp = frame->fp, caller;
	struct bases next = *bases;

	if (answer->kind == ANSWER_NONE || answer->kind == ANSWER_OTHER ||
	    (answer->kind == ANSWER_BY_FP && !bases->fp_known) || slot < frame->sp ||
	    sp_rule.offset != slot_rule.offset + (s32)sizeof(long) ||
	    may_be_next_entry(frame, answer->origin) ||
	    passes_over_fp(frame, slot, rule_for(answer, GPR_FP)) ||
	    !read_word(&caller, slot, limit) ||
	    !is_caller(caller, frame->ip, answer->origin, limit) ||
	    !restore(&fp, &next.fp_known, answer, GPR_FP, base, limit) ||
	    !restore(&next.bx, &next.bx_known, answer, GPR_BX, base, limit))
		return false;

	*bases = next;
	*frame = (struct user_frame){
		.ip = caller, .sp = slot + sizeof(long), .fp = fp,
		.may_not_return = answer->origin.from_entry,
		.under_record = follows_record(frame, slot, slot_rule, rule_for(answer, GPR_FP)),
	};
	return true;
}

bool fast_unwind_frameless(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	struct scan_cache *cache = rules_of(walk->context);
	struct registers *regs = &walk->registers;
	struct bases bases = {
		regs->value[GPR_BX], regs->known & BIT(GPR_BX), regs->known & BIT(GPR_FP)
	};
	struct user_frame frame = walk->frame;
	struct space space = space_in(chain);
	unsigned long limit = TASK_SIZE_MAX, word;
	unsigned int budget = walk->budget;
	const struct answer *answer;
	bool as_kernel = true;
	u64 question;

	if (!cache || !current->mm || space.next == space.end || !is_plain_64_bit(walk->regs) ||
	    !user_reads_begin(frame.sp, space.next))
		return true;
	question = scan_question(current->mm, RULE_BUDGET, sizeof(long));
	while (space.next != space.end && budget >= RULE_BUDGET &&
	       read_word(&word, frame.sp, limit) && !may_begin_signal_frame(word, sizeof(long)) &&
	       recall(&answer, cache, frame.ip,
		      question | circumstances(!frame.interrupted, frame.may_not_return, frame.sp),
		      limit) &&
	       step(&frame, &bases, answer, limit)) {
		budget -= answer->decoded;
		as_kernel &= frame.under_record;
		*space.next++ = frame.ip;
	}
	user_reads_end();

	if (frame.sp == walk->frame.sp)
		return true;
	keep_frames(chain, space);
	walk->frame = frame;
	walk->budget = budget;
	regs->value[GPR_BX] = bases.bx;
	regs->known = BIT(GPR_SP) | bases.fp_known << GPR_FP | bases.bx_known << GPR_BX;
	if (!as_kernel)
		fixup_repaired(walk->context, FIXUP_FRAMELESS);
	return space.next != space.end;
}
