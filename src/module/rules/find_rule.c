// SPDX-License-Identifier: GPL-2.0-only
/* Asks the sources of rules in turn. Whether a rule holds is for the stepper to check. */
#include <callchain_fix/find_rule.h>

static void entry_rule(struct unwind_rule *rule, s32 word)
{
	const struct register_rule location = register_plus(GPR_SP, HAS_LINK_REGISTER ? -word : 0);

	*rule = (struct unwind_rule){
		.cfa = register_plus(GPR_SP, location.offset + word),
		.fp = register_plus(GPR_FP, 0),
		.base = register_plus(GPR_BASE, 0),
		.return_address = HAS_LINK_REGISTER ? register_plus(GPR_LINK, 0) :
						      word_at(location),
		.location = location,
		.origin.fp_is_data = rule->origin.fp_is_data,
	};
}

void sized_rule(struct unwind_rule *rule, s32 size, bool is_saved)
{
	const s32 word = sizeof(long);
	const struct register_rule location = register_plus(GPR_SP, size - word);

	*rule = (struct unwind_rule){
		.cfa = register_plus(GPR_SP, size),
		.fp = is_saved ? word_at(register_plus(GPR_SP, size - 2 * word)) :
				 register_plus(GPR_FP, 0),
		.base = register_plus(GPR_NONE, 0),
		.return_address = is_saved || !HAS_LINK_REGISTER ? word_at(location) :
								   register_plus(GPR_LINK, 0),
		.location = location,
	};
}

void record_rule(struct unwind_rule *rule, unsigned int reg, s32 offset, s32 word)
{
	*rule = (struct unwind_rule){
		/* With a link register, the record may lie anywhere in its frame. */
		.cfa = register_plus(HAS_LINK_REGISTER ? GPR_NONE : reg, offset + 2 * word),
		.fp = word_at(register_plus(reg, offset)),
		.base = register_plus(GPR_NONE, 0),
		.return_address = word_at(register_plus(reg, offset + word)),
		.location = register_plus(reg, offset + word),
		.origin.fp_is_data = rule->origin.fp_is_data,
	};
}

bool scan_frame_code(struct rule_finder *finder, const struct unwind_frame *frame,
		     struct unwind_rule *rule)
{
	const struct scan_site site = {
		.ip = frame->ip,
		.hidden_instruction = frame->interrupted ? finder->hidden_instruction : 0,
		.after_call = !frame->interrupted,
		.may_not_return = frame->may_not_return,
		.searched = finder->search,
		.sp_alignment = frame_sp(frame) % STACK_ALIGNMENT & -finder->word_size,
	};

	return scan_for_rule(finder, &site, rule);
}

enum rule_source find_rule(struct rule_finder *finder, const struct unwind_frame *frame,
			   enum rule_source first, struct unwind_rule *rule)
{
	const unsigned long kernel_offset = finder->kernel_fp - frame_sp(frame);
	enum runtime_answer answer;

	switch (first) {
	case SOURCE_RUNTIME:
		rule->origin.fp_is_data = false;
		answer = finder->runtimes.is_on ? runtime_rule(finder, frame, rule) : NOT_A_RUNTIME;
		if (answer != NOT_A_RUNTIME)
			return answer == RUNTIME_HAS_RULE ? SOURCE_RUNTIME : OUTERMOST_FRAME;
		fallthrough;
	case SOURCE_SCAN:
		rule->origin.fp_is_data = false;
		if (finder->frames_to_scan && scan_frame_code(finder, frame, rule))
			return SOURCE_SCAN;
		fallthrough;
	case SOURCE_CALL:
		if (frame->interrupted && finder->frames_to_scan) {
			entry_rule(rule, finder->word_size);
			return SOURCE_CALL;
		}
		fallthrough;
	case SOURCE_KERNEL_GUESS:
		if (frame->interrupted && finder->kernel_assumes_entry) {
			entry_rule(rule, finder->word_size);
			return SOURCE_KERNEL_GUESS;
		}
		fallthrough;
	case SOURCE_RECORD:
		if (frame->regs.known & BIT(GPR_FP)) {
			record_rule(rule, GPR_FP, 0, finder->word_size);
			return SOURCE_RECORD;
		}
		fallthrough;
	case SOURCE_KERNEL_RECORD:
		if (finder->kernel_fp != frame_fp(frame) && kernel_offset < LARGEST_OFFSET) {
			record_rule(rule, GPR_SP, kernel_offset, finder->word_size);
			return SOURCE_KERNEL_RECORD;
		}
		fallthrough;
	default:
		return NO_SOURCE;
	}
}
