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

#define STEPPER_FIXUPS (BIT(FIXUP_USER_CALLER) | BIT(FIXUP_FRAMELESS))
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

/* Returns whether there is room for more. */
static bool store_frame(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
			unsigned int *left_out)
{
	if (is_probed(walk) && !recover_from_uprobes(walk))
		return ++*left_out < chain->max_stack;
	return !perf_callchain_store(chain, walk->frame.ip) && chain->nr < chain->max_stack;
}

/* fast_unwind holds the shortcuts. Where there is no such parameter, this one is always taken. */
static bool takes_runs(const struct user_walk *walk)
{
	return !walk->finder.frames_to_scan &&
	       (!arch_has(FIXUP_FAST_UNWIND) || fixup_on(walk->context, FIXUP_FAST_UNWIND));
}

/* Returns false if the kernel's own chain needs more of the stepper than the allowance grants. */
static bool store_frames(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	struct loop_search loop = { .first = chain->entry->nr };
	struct rule_finder *finder = &walk->finder;
	unsigned int left_out = 0;
	enum step step = STEPPED;
	unsigned long sp;

	do {
		if (step == STEPPED && !store_frame(walk, chain, &left_out))
			break;
		if (takes_runs(walk) && !follow_records(walk, chain))
			break;
		if (!finder->frames_to_scan && !may_work(finder, STEP_WORK) &&
		    frame_fp(&walk->frame) == finder->kernel_fp)
			return false;
		sp = frame_sp(&walk->frame);
		step = on_restorer(walk) && signal_frames_step(walk) ? STEPPED :
		step_to_caller(walk);
	} while (step == SCANNING_ENDS || (step == STEPPED && !ends_loop(walk, chain, &loop, sp)));
	return true;
}

static void begin_finder(struct user_walk *walk, unsigned int word_size)
{
	struct walk_context *context = walk->context;
	struct rule_finder *finder = &walk->finder;
	const unsigned long fp = frame_fp(&walk->frame);

	finder->context = context;
	finder->cache = READ_ONCE(walk->cache);
	finder->search = NULL;
	finder->address_space = address_space_id(current->mm);
	finder->word_size = word_size;
	finder->budget = STACK_SCAN_BUDGET;
	finder->kernel_fp = kernel_follows(0, fp) ? fp : NO_RECORD;
	finder->hidden_instruction = 0;
	finder->kernel_assumes_entry = false;
	walk->stepper = context->active & BIT(FIXUP_USER_CALLER);
	if (fixup_on(context, FIXUP_FRAMELESS) && word_size == sizeof(u64)) {
		walk->stepper = BIT(FIXUP_FRAMELESS);
		finder->search = walk->search;
		finder->budget = STACK_SEARCH_BUDGET;
	} else {
		context->gave_up |= context->active & BIT(FIXUP_FRAMELESS);
	}
	memory_open(memory_of(finder), word_size, 0);
	/* That address is no guess from the stack: the CPU itself is reading there. */
	memory_of(finder)->code_page = walk->frame.ip & PAGE_MASK;
	start_scanning(walk);
}

static bool walk_stack(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	const unsigned int word_size = user_word_size(walk->regs);
	bool stored;

	if (!word_size || !current->mm)
		return false;
	walk->frame.ip = instruction_pointer(walk->regs);
	walk->frame.interrupted = true;
	walk->frame.may_not_return = false;
	walk->frame.no_signal = false;
	user_registers(&walk->frame.regs, walk->regs);
	walk->last_restorer = 0;
	if ((is_probed(walk) && !uretprobe_begin(walk)) || !user_reads_begin())
		return false;

	begin_finder(walk, word_size);
	stored = store_frames(walk, chain);
	user_reads_end();
	return stored;
}

bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context)
{
	const unsigned int first = chain->entry->nr;
	struct user_walk *walk = context->user;
	unsigned long idle;

	walk->context = context;
	walk->regs = regs;
	walk->probed = has_hit_uprobe() && uprobe_state_read(&walk->uprobes);
	idle = is_probed(walk) ? 0 : UPROBE_FIXUPS;
	if (!walk_is_wanted(context, fixups_of(HOOK_USER_WALK) & ~idle))
		return false;
	if (walk_stack(walk, chain))
		return true;

	drop_frames(chain, first);
	context->gave_up |= context->repaired | (context->active & STEPPER_FIXUPS);
	if (is_probed(walk) && walk->uprobes.instances)
		context->gave_up |= context->active & BIT(FIXUP_URETPROBE);
	context->repaired = 0;
	return false;
}
