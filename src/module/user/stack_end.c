// SPDX-License-Identifier: GPL-2.0-only
/* Names the reason for a user stack's end. Of several causes it names the one to remove first. */
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

const char stack_end_names[END_COUNT][END_NAME_SIZE] = {
	[END_LEFT_TO_KERNEL] = "left_to_kernel",
	[END_WHOLE] = "whole",
	[END_MAX_STACK] = "max_stack",
	[END_TABLE_NOT_READY] = "table_not_ready",
	[END_UNREADABLE_STACK] = "unreadable_stack",
	[END_SCAN_LIMIT] = "scan_limit",
	[END_LOCK_BUSY] = "lock_busy",
	[END_SCAN_BUDGET] = "scan_budget",
	[END_NULL_FRAME_POINTER] = "null_frame_pointer",
	[END_NO_RULE] = "no_rule",
};

enum stack_end explain_end(const struct user_walk *walk,
			   const struct perf_callchain_entry_ctx *chain)
{
	const struct walk_context *context = walk->context;
	const struct unwind_frame *frame = &walk->frame;

	if (is_full(chain))
		return END_MAX_STACK;
	if (!(context->active & STEPPER_FIXUPS))
		return END_LEFT_TO_KERNEL;
	if (context->end != END_NO_RULE)
		return context->end;
	if (context->spending.decision == DENIED)
		return END_SCAN_LIMIT;
	if (context->starved & LACKS_FILE)
		return END_LOCK_BUSY;
	if (context->starved & LACKS_SCAN)
		return END_SCAN_BUDGET;
	if (!frame->interrupted && frame->regs.known & BIT(GPR_FP) && !frame_fp(frame))
		return END_NULL_FRAME_POINTER;
	return END_NO_RULE;
}
