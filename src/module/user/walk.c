// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of a user stack. Where no fixup acts, it gives exactly what the kernel gives. Each step
 * stores a frame or passes a trampoline, so it ends, whatever the process has written.
 */
#include <linux/log2.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/find_table.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

#define UPROBE_FIXUPS (BIT(FIXUP_URETPROBE) | BIT(FIXUP_UPROBE_STEP))
#define RUN_WORK 4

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

/* These two return whether there is room for more. */
static __always_inline bool store_address(struct perf_callchain_entry_ctx *chain, unsigned long ip)
{
	return !perf_callchain_store(chain, ip) && !is_full(chain);
}

static bool store_frame(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
			unsigned int *left_out)
{
	if (is_probed(walk) && !recover_from_uprobes(walk))
		return ++*left_out < chain->max_stack && !is_full(chain);
	return store_address(chain, walk->frame.ip);
}

/* fast_unwind holds the shortcuts. Where there is no such parameter, these are always taken. */
static bool takes_runs(const struct user_walk *walk)
{
	return !arch_has(FIXUP_FAST_UNWIND) || fixup_on(walk->context, FIXUP_FAST_UNWIND);
}

/* There a frame record may belong to a frame further up, so no run of records is taken. */
static __always_inline bool is_in_jvm(const struct user_walk *walk)
{
	return IS_ENABLED(CONFIG_64BIT) && has_shown(&walk->finder.runtimes, RUNTIME_HOTSPOT);
}

/* Without a wide scan, only this takes the stepper to the frames that would show a runtime. */
static __always_inline bool is_exploring(const struct user_walk *walk)
{
	return HAS_LINK_REGISTER && walk->finder.runtimes.explores;
}

static __always_inline void find_table_rule(struct user_walk *walk)
{
	/* After a call that never returns, the return address is the next function's. */
	const unsigned long address = walk->frame.ip - !walk->frame.interrupted;
	const struct code_page *page =
		uses_tables(walk) ? find_table(&walk->finder, address) : NULL;

	if (page) {
		walk->table = page->table;
		walk->table_rule = rule_in_page(page, address);
	}
	if (!page || (HAS_LINK_REGISTER && walk->frame.interrupted &&
		      rule_lags_behind(page, &walk->table_rule, address)))
		walk->table_rule.kind = TABLE_NO_RULE;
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
		stored = chain->nr;
		if (is_in_jvm(walk)) {
			if (!is_probed(walk) && !follow_java_frames(walk, chain))
				return false;
			if (chain->nr == stored)
				break;
			continue;
		}
		if (walk->finder.frames_to_scan || is_exploring(walk))
			break;
		if (!follow_records(walk, chain))
			return false;
		if (chain->nr == stored)
			break;
		walk->context->gave_up |= walk->context->active & BIT(FIXUP_UNWIND_TABLES);
		/* A forged stack can end each run after one record. */
		if (uses_tables(walk) && !may_work(&walk->finder, RUN_WORK)) {
			walk->finder.tables.is_on = false;
			return follow_records(walk, chain);
		}
	} while (uses_tables(walk));
	return true;
}

/* What a run by tables needs. Most stacks are one such run. */
static __always_inline void begin_finder(struct user_walk *walk, unsigned int word_size)
{
	struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;
	struct memory *memory;

	finder->context = walk->context;
	memory = memory_of(finder);
	memory_open(memory, word_size, 0);
	/* That address is no guess from the stack: the CPU itself is reading there. */
	memory->code_page = frame->ip & PAGE_MASK;
	if (HAS_LINK_REGISTER) {
		user_registers(&frame->regs, walk->regs);
	} else {
		frame->regs.value[GPR_SP] = user_stack_pointer(walk->regs) & memory->word_mask;
		frame->regs.value[GPR_FP] = frame_pointer(walk->regs) & memory->word_mask;
	}
	finder->address_space = address_space_id(current->mm);
	finder->word_size = word_size;
	finder->budget = STACK_SEARCH_BUDGET;
	finder->kernel_fp = kernel_follows(0, frame_fp(frame)) ? frame_fp(frame) : NO_RECORD;
	finder->kernel_assumes_entry = false;
	begin_tables(finder);
}

static void begin_stepper(struct user_walk *walk)
{
	struct walk_context *context = walk->context;
	struct rule_finder *finder = &walk->finder;

	if (!HAS_LINK_REGISTER && walk->frame.interrupted)
		user_registers(&walk->frame.regs, walk->regs);
	finder->cache = READ_ONCE(walk->cache);
	finder->hidden_instruction = 0;
	if (fixup_on(context, FIXUP_FRAMELESS) && finder->word_size == sizeof(u64)) {
		walk->stepper = BIT(FIXUP_FRAMELESS);
		finder->search = walk->search;
	} else {
		walk->stepper = context->active & BIT(FIXUP_USER_CALLER) ?:
				context->active & BIT(FIXUP_UNWIND_TABLES);
		finder->search = NULL;
		finder->budget = STACK_SCAN_BUDGET;
	}
	start_scanning(walk);
	finder->runtimes.is_on = HAS_LINK_REGISTER ? finder->frames_to_scan : !!finder->search;
	begin_runtimes(&finder->runtimes, finder->address_space, READ_ONCE(current->mm->exec_vm));
}

/*
 * One step for each pending uretprobe, and those of the first and the last frame. Reading the list
 * has paid for them: a new process's lookups can use up the free work, and the kernel's own walk
 * would leave the trampolines in.
 */
static unsigned int prepaid_steps(const struct user_walk *walk)
{
	return is_probed(walk) && walk->uprobes.instances ? walk->uprobes.depth + 2 : 0;
}

static __always_inline bool may_take_step(struct user_walk *walk, unsigned int *prepaid)
{
	struct rule_finder *finder = &walk->finder;

	if (finder->frames_to_scan || is_in_jvm(walk) || may_work(finder, STEP_WORK) ||
	    frame_fp(&walk->frame) != finder->kernel_fp)
		return true;
	if (!*prepaid)
		return false;
	--*prepaid;
	return true;
}

/* Returns false if the kernel's own chain needs more of the stepper than the allowance grants. */
static noinline bool store_frames(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
				  unsigned int first)
{
	enum step step = chain->entry->nr == first ? STEPPED : NO_STEP;
	struct loop_search loop = { .first = first };
	struct rule_finder *finder = &walk->finder;
	unsigned int left_out = 0, prepaid = prepaid_steps(walk);
	unsigned long sp;

	begin_stepper(walk);
	do {
		if (step == STEPPED && !store_frame(walk, chain, &left_out))
			break;
		if (walk->frame.is_root) {
			end_coroutine(walk);
			break;
		}
		/* After the first run the rule is known, and only a run of records can follow. */
		if ((step != NO_STEP || !finder->frames_to_scan) && !store_runs(walk, chain))
			break;
		sp = frame_sp(&walk->frame);
		step = on_restorer(walk) ? NO_STEP : step_by_table(walk);
		if (step != NO_STEP)
			continue;
		if (!may_take_step(walk, &prepaid))
			return false;
		if (on_restorer(walk) && signal_frames_step(walk)) {
			step = STEPPED;
			continue;
		}
		walk->context->gave_up |= walk->context->active & BIT(FIXUP_UNWIND_TABLES);
		finder->refuted_size =
			walk->table_rule.kind == TABLE_FROM_SP ? walk->table_rule.offset : 0;
		/* At some calls Go has a record below sp, which leads back here once. */
		sp -= !HAS_LINK_REGISTER && walk->frame.interrupted;
		step = step_to_caller(walk);
	} while (step == SCANNING_ENDS || (step == STEPPED && !ends_loop(walk, chain, &loop, sp)));
	return true;
}

/* Returns false if that was the whole stack. */
static __always_inline bool store_first_run(struct user_walk *walk,
					    struct perf_callchain_entry_ctx *chain)
{
	if (!store_address(chain, walk->frame.ip))
		return false;
	find_table_rule(walk);
	if (unlikely(may_swap_context(walk->regs)) && walk->table_rule.kind == TABLE_FROM_SP &&
	    walk->table_rule.offset == sizeof(long) &&
	    has_swapped_context(memory_of(&walk->finder), walk->regs)) {
		fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
		return false;
	}
	return !takes_runs(walk) || !walk->finder.tables.cache || follow_tables(walk, chain);
}

static bool walk_stack(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	const unsigned int word_size = user_word_size(walk->regs), first = chain->entry->nr;
	bool stored;

	if (!word_size || !current->mm)
		return false;
	walk->frame.ip = instruction_pointer(walk->regs);
	walk->frame.interrupted = true;
	walk->frame.may_not_return = false;
	walk->frame.no_signal = false;
	walk->frame.sp_is_bound = false;
	walk->frame.sp_in_doubt = false;
	walk->frame.is_root = false;
	walk->last_restorer = 0;
	walk->kernel_records_left = chain->max_stack;
	if ((is_probed(walk) && !uretprobe_begin(walk)) || !user_reads_begin())
		return false;

	begin_finder(walk, word_size);
	walk->context->end = END_NO_RULE;
	stored = (!is_probed(walk) && !store_first_run(walk, chain)) ||
		 store_frames(walk, chain, first);
	user_reads_end();
	return stored;
}

static __always_inline bool is_in_transition(void)
{
	return current->flags & PF_IO_WORKER || current->in_execve;
}

/*
 * A worker of io_uring has never run user code. Nor has a new image, whose registers are the old
 * one's until execve() ends: the instruction that has made the call is then not in memory.
 */
static noinline bool has_stale_registers(struct pt_regs *regs)
{
	const struct mm_struct *mm = current->mm;
	enum page_kind kind;

	if (current->flags & PF_IO_WORKER)
		return true;
	if (!mm || user_stack_pointer(regs) == READ_ONCE(mm->start_stack) || !user_reads_begin())
		return false;
	kind = user_page_kind(instruction_pointer(regs) - 1);
	user_reads_end();
	return kind != PAGE_IS_CODE;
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
	if (unlikely(is_in_transition()) && context->active & STEPPER_FIXUPS &&
	    has_stale_registers(regs)) {
		context->repaired |= context->active & STEPPER_FIXUPS;
		context->end = END_WHOLE;
		return true;
	}
	if (walk_stack(walk, chain)) {
		if (unlikely(context->end != END_WHOLE))
			context->end = explain_end(walk, chain);
		return true;
	}

	context->end = context->spending.decision == DENIED ? END_SCAN_LIMIT : END_LEFT_TO_KERNEL;
	drop_frames(chain, first);
	context->gave_up |= context->repaired | (context->active & STEPPER_FIXUPS);
	if (is_probed(walk) && walk->uprobes.instances)
		context->gave_up |= context->active & BIT(FIXUP_URETPROBE);
	context->repaired = 0;
	return false;
}
