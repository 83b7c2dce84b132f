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

#define STEPPER_FIXUPS (BIT(FIXUP_USER_CALLER) | BIT(FIXUP_FRAMELESS) | BIT(FIXUP_UNWIND_TABLES))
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
		return ++*left_out < chain->max_stack && chain->nr < chain->max_stack;
	return !perf_callchain_store(chain, walk->frame.ip) && chain->nr < chain->max_stack;
}

/* fast_unwind holds the shortcuts. Where there is no such parameter, these are always taken. */
static bool takes_runs(const struct user_walk *walk)
{
	return !arch_has(FIXUP_FAST_UNWIND) || fixup_on(walk->context, FIXUP_FAST_UNWIND);
}

static __always_inline void find_table_rule(struct user_walk *walk)
{
	/* After a call that never returns, the return address is the next function's. */
	const unsigned long address = walk->frame.ip - !walk->frame.interrupted;
	const struct mapped_table *mapped =
		uses_tables(walk) ? find_table(&walk->finder, address) : NULL;

	walk->table_rule = mapped ? mapped_rule_at(mapped, address) : (struct table_rule){};
	if (mapped)
		walk->table = mapped->table;
}

/* An interrupted restorer has no plain rule, but the code just before a restorer may have one. */
static __always_inline bool may_follow_tables(struct user_walk *walk)
{
	return walk->finder.tables.cache && walk->frame.regs.known & BIT(GPR_FP) &&
	       (walk->frame.interrupted || !on_restorer(walk));
}

/* Stores the frames that need no stepper, and finds the last one's rule. False ends the stack. */
static __always_inline bool store_runs(struct user_walk *walk,
				       struct perf_callchain_entry_ctx *chain)
{
	unsigned int stored;

	do {
		find_table_rule(walk);
		if (!takes_runs(walk))
			break;
		if (walk->table_rule.kind >= TABLE_UNUSUAL)
			return !may_follow_tables(walk) || follow_tables(walk, chain);
		if (walk->finder.frames_to_scan)
			break;
		stored = chain->nr;
		if (!follow_records(walk, chain))
			return false;
		if (chain->nr == stored)
			break;
		walk->context->gave_up |= walk->context->active & BIT(FIXUP_UNWIND_TABLES);
	} while (uses_tables(walk));
	return true;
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
		if (!store_runs(walk, chain))
			break;
		sp = frame_sp(&walk->frame);
		step = on_restorer(walk) ? NO_STEP : step_by_table(walk);
		if (step != NO_STEP)
			continue;
		if (!finder->frames_to_scan && !may_work(finder, STEP_WORK) &&
		    frame_fp(&walk->frame) == finder->kernel_fp)
			return false;
		if (on_restorer(walk) && signal_frames_step(walk)) {
			step = STEPPED;
			continue;
		}
		walk->context->gave_up |= walk->context->active & BIT(FIXUP_UNWIND_TABLES);
		step = step_to_caller(walk);
	} while (step == SCANNING_ENDS || (step == STEPPED && !ends_loop(walk, chain, &loop, sp)));
	return true;
}

static void begin_tables(struct table_finder *tables, const struct walk_context *context)
{
	const struct mm_struct *mm = current->mm;
	const u64 mappings = ((u64)READ_ONCE(mm->map_count) << 32) + READ_ONCE(mm->exec_vm);

	tables->is_on = fixup_on(context, FIXUP_UNWIND_TABLES);
	tables->stamp = (address_space_id(mm) * tables->secret + mappings) * tables->secret;
	/* No page has that address, and no key that salt. */
	tables->recent[0].page = 1;
	tables->recent[0].mapping = NULL;
	tables->recent[0].salt = tables->stamp;
	tables->recent[1].mapping = NULL;
	tables->tableless[0].size = 0;
	tables->tableless[1].size = 0;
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
	walk->stepper = context->active & BIT(FIXUP_USER_CALLER) ?:
			context->active & BIT(FIXUP_UNWIND_TABLES);
	if (fixup_on(context, FIXUP_FRAMELESS) && word_size == sizeof(u64)) {
		walk->stepper = BIT(FIXUP_FRAMELESS);
		finder->search = walk->search;
		finder->budget = STACK_SEARCH_BUDGET;
	}
	begin_tables(&finder->tables, context);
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
	walk->frame.sp_is_bound = false;
	user_registers(&walk->frame.regs, walk->regs);
	walk->last_restorer = 0;
	walk->kernel_records_left = chain->max_stack;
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
