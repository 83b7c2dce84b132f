// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of a user stack. Where no fixup acts, it gives exactly what the kernel gives. Each step
 * stores a frame or passes a trampoline, so it ends, whatever the process has written.
 */
#include <linux/log2.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>
#include <callchain_fix/workspace.h>

#define UPROBE_FIXUPS (BIT(FIXUP_URETPROBE) | BIT(FIXUP_UPROBE_STEP))

/* Brent's method, on the steps that do not go up the stack: each loop has one. */
struct loop_search {
	unsigned long ip, sp;
	/* The frames that were stored before that one, and before the user's first. */
	unsigned int index, first;
	unsigned int descents;
};

/* If the walk has been at its frame before, drops the frames that were stored twice. */
static bool ends_loop(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
		      struct loop_search *loop, unsigned long previous_sp)
{
	const unsigned long ip = walk->frame.ip, sp = frame_sp(&walk->frame);
	unsigned int count = chain->entry->nr, period = count - loop->index;
	const u64 *frames = chain->entry->ip;

	if (sp > previous_sp || !walk->stepper || count == loop->first)
		return false;
	if (sp == loop->sp && ip == loop->ip) {
		while (period && count > loop->first + period &&
		       frames[count - 1] == frames[count - 1 - period])
			count--;
	} else if (sp != previous_sp || ip != frames[count - 1]) {
		if (is_power_of_2(++loop->descents))
			*loop = (struct loop_search){ ip, sp, count, loop->first, loop->descents };
		return false;
	}
	drop_frames(chain, count);
	walk->context->repaired |= walk->stepper;
	return true;
}

/* Returns false if the frame is a trampoline that stands for no known caller. */
static bool recover_from_uprobes(struct user_walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;

	uprobe_step_recover(walk);
	if (!uretprobe_recover(walk))
		return false;
	if (frame->interrupted && finder->frames_to_scan)
		finder->hidden_instruction = hidden_instruction(walk);
	if (walk->uprobes.hit)
		finder->kernel_assumes_entry |= frame->ip == instruction_pointer(walk->regs) &&
			stock_walk_sees_entry(walk->uprobes.hit, walk->regs);
	return true;
}

static void store_frames(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	struct loop_search loop = { .first = chain->entry->nr };
	unsigned int left_out = 0;
	unsigned long sp;

	do {
		if (is_probed(walk) && !recover_from_uprobes(walk)) {
			if (left_out++ == chain->max_stack)
				return;
		} else if (perf_callchain_store(chain, walk->frame.ip)) {
			return;
		}
		if (fixup_on(walk->context, FIXUP_FAST_UNWIND) && !walk->finder.frames_to_scan &&
		    !follow_records(walk, chain))
			return;
		sp = frame_sp(&walk->frame);
	} while ((signal_frames_step(walk) || step_to_caller(walk)) &&
		 !ends_loop(walk, chain, &loop, sp));
}

static void begin_finder(struct user_walk *walk, unsigned int word_size)
{
	struct workspace *workspace = this_cpu_read(workspaces);
	struct walk_context *context = walk->context;
	struct rule_finder *finder = &walk->finder;
	const unsigned long fp = frame_fp(&walk->frame);

	*finder = (struct rule_finder){
		.context = context,
		.cache = context->nesting ? NULL : READ_ONCE(workspace->cache),
		.address_space = address_space_id(current->mm),
		.word_size = word_size,
		.budget = STACK_SCAN_BUDGET,
		.kernel_fp = kernel_follows(0, fp) ? fp : NO_RECORD,
	};
	walk->stepper = context->active & BIT(FIXUP_USER_CALLER);
	if (fixup_on(context, FIXUP_FRAMELESS) && word_size == sizeof(u64)) {
		walk->stepper = BIT(FIXUP_FRAMELESS);
		finder->search = workspace->searches[context->nesting];
		finder->budget = STACK_SEARCH_BUDGET;
	} else {
		context->gave_up |= context->active & BIT(FIXUP_FRAMELESS);
	}
	memory_open(memory_of(finder), word_size, 0);
	start_scanning(walk);
}

static bool leave_to_kernel(const struct user_walk *walk)
{
	unsigned long idle = BIT(FIXUP_USER_CALLER) | BIT(FIXUP_FRAMELESS) |
			     (walk->uprobes.instances ? BIT(FIXUP_URETPROBE) : 0);

	walk->context->gave_up |= walk->context->active & idle;
	return false;
}

bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context)
{
	const unsigned int word_size = user_word_size(regs);
	struct user_walk walk;
	bool probed;

	walk.context = context;
	walk.regs = regs;
	walk.uprobes = (struct uprobe_state){};
	walk.last_restorer = 0;
	probed = has_hit_uprobe() && uprobe_state_read(&walk.uprobes);
	if (!walk_is_wanted(context, fixups_of(HOOK_USER_WALK) & ~(probed ? 0 : UPROBE_FIXUPS)))
		return false;
	if (!word_size || !current->mm)
		return leave_to_kernel(&walk);

	walk.frame.ip = instruction_pointer(regs);
	walk.frame.interrupted = true;
	walk.frame.may_not_return = false;
	user_registers(&walk.frame.regs, regs);
	walk.returns = probed ? &this_cpu_read(workspaces)->returns[context->nesting] : NULL;
	if ((is_probed(&walk) && !uretprobe_begin(&walk)) || !user_reads_begin())
		return leave_to_kernel(&walk);

	begin_finder(&walk, word_size);
	store_frames(&walk, chain);
	user_reads_end();
	return true;
}
