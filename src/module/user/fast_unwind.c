// SPDX-License-Identifier: GPL-2.0-only
/*
 * fast_unwind, for user stacks: follows the kernel's chain for as long as the stepper would take
 * each record as it is. At any other it stops, and leaves that one to the stepper.
 */
#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

static __always_inline bool in_uprobes_page(const struct uprobe_state *uprobes, unsigned long ip)
{
	return ip == uprobes->trampoline || ip - uprobes->step_slot <= LONGEST_INSTRUCTION;
}

static __always_inline bool store_records(struct user_walk *walk,
					  struct perf_callchain_entry_ctx *chain, bool probed)
{
	u64 *first = &chain->entry->ip[chain->entry->nr], *next = first;
	const u64 *end = first + (chain->max_stack - chain->nr);
	unsigned long sp = frame_sp(&walk->frame), fp = frame_fp(&walk->frame);
	struct { unsigned long fp, ip, above; } record;

	while (next != end && is_near_record(fp, sp, sizeof(long))) {
		/* Each later record could cost a page fault too. */
		if (unlikely(!read_user_longs(&record.fp, fp, 3))) {
			walk->context->active &= ~BIT(FIXUP_FAST_UNWIND);
			break;
		}
		if (unlikely(!is_code_address(record.ip, sizeof(long)) ||
			     may_begin_signal_frame(record.above, sizeof(long)) ||
			     (probed && in_uprobes_page(&walk->uprobes, record.ip))))
			break;
		*next++ = record.ip;
		sp = fp + 2 * sizeof(long);
		fp = record.fp;
	}
	if (next == first)
		return true;

	chain->entry->nr += next - first;
	chain->nr += next - first;
	walk->frame.ip = next[-1];
	walk->frame.regs.value[GPR_SP] = sp;
	walk->frame.regs.value[GPR_FP] = fp;
	walk->frame.regs.known = BIT(GPR_SP) | BIT(GPR_FP);
	walk->frame.may_not_return = false;
	walk->finder.kernel_fp = fp;
	return next != end && fp < TASK_SIZE_MAX && (fp >= PAGE_SIZE || !walk->stepper);
}

bool follow_records(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	const struct unwind_frame *frame = &walk->frame;

	if (!IS_ENABLED(CONFIG_X86_64) || walk->finder.word_size != sizeof(long) ||
	    frame->interrupted || frame_fp(frame) != walk->finder.kernel_fp ||
	    frame_fp(frame) < PAGE_SIZE || chain->nr >= chain->max_stack || chain->contexts_maxed ||
	    is_restorer(walk, frame->ip, frame_sp(frame), false))
		return true;
	return is_probed(walk) ? store_records(walk, chain, true) :
				 store_records(walk, chain, false);
}
