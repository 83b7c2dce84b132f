// SPDX-License-Identifier: GPL-2.0-only
/*
 * frameless: steps to the caller of every function of a 64-bit process by a rule that is found in
 * its code. The process controls every byte that is read here. It takes 256 KiB for each CPU.
 */
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include <arch/frameless_steps.h>
#include <callchain_fix/user_code.h>

#define SPACE_SIZE SZ_256K
#define CACHE_WORDS ((SPACE_SIZE - sizeof(struct frameless_space)) / sizeof(long))
/* Reading this many words again costs about as much as decoding one instruction. */
#define WORDS_A_DECODE 32
#define RECALL_COST (MAX_EVIDENCE_WORDS / WORDS_A_DECODE)
#define FAULT_COST 8

static_assert(CACHE_WORDS <= U16_MAX);

DEFINE_PER_CPU(struct frameless_space *, frameless_space);

enum finding { RULE_FOUND, NO_RULE, NOT_SOUGHT };

int frameless_allocate(void)
{
	struct frameless_space *space;
	int cpu;

	for_each_possible_cpu(cpu) {
		if (per_cpu(frameless_space, cpu))
			continue;
		space = vzalloc_node(SPACE_SIZE, cpu_to_node(cpu));
		if (!space)
			return -ENOMEM;
		space->cache.size = CACHE_WORDS;
		per_cpu(frameless_space, cpu) = space;
	}
	return 0;
}

void frameless_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		vfree(per_cpu(frameless_space, cpu));
}

static void charge(struct user_walk *walk, unsigned int cost)
{
	walk->budget -= min(walk->budget, cost);
}

static bool seek_rule(struct user_walk *walk, struct scan_cache *cache)
{
	struct path_search *search =
		&this_cpu_read(frameless_space)->searches[walk->context->nesting];
	struct scan *scan = walk->context->scan;
	const struct evidence *evidence = &scan->memory.evidence;
	bool found;

	if (walk->frame.interrupted && has_hit_uprobe())
		uncover_breakpoint(&scan->memory, walk->frame.ip, &walk->uprobes);
	found = find_frame_rule(scan, search);
	charge(walk, RULE_BUDGET - scan->request.budget + scan->memory.faults * FAULT_COST);
	if (cache && evidence->next) {
		/* What each later use is charged. */
		scan->request.budget =
			RULE_BUDGET - (evidence->next - evidence->first) / WORDS_A_DECODE;
		scan_cache_keep(cache, scan, found);
	}
	return found;
}

static enum finding find_rule(struct user_walk *walk)
{
	struct scan_cache *cache = rules_of(walk->context);
	const struct user_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;
	bool found;

	scan->request = (struct scan_request){
		.ip = frame->ip, .after_call = !frame->interrupted, .tracked = USER_TRACKED,
		.may_not_return = frame->may_not_return, .sp_alignment = frame->sp & sizeof(long),
		.budget = RULE_BUDGET,
	};
	memory_open(&scan->memory, sizeof(long), 0);
	if (cache && walk->budget >= RECALL_COST && scan_cache_ask(cache, scan, &found)) {
		charge(walk, RULE_BUDGET - scan->request.budget);
		return found ? RULE_FOUND : NO_RULE;
	}
	charge(walk, RECALL_COST);
	if (walk->budget < RULE_BUDGET) {
		walk->context->starved = true;
		return NOT_SOUGHT;
	}
	return seek_rule(walk, cache) ? RULE_FOUND : NO_RULE;
}

/* What looked like the function's prologue is none if the caller's call goes elsewhere. */
static bool calls_entry(struct user_walk *walk, unsigned long slot, unsigned long word)
{
	static const struct registers none_known;
	unsigned long caller = unprobed_return(walk, slot, word), before;
	struct scan *scan = walk->context->scan;
	unsigned long entry = walk->frame.ip - scan->origin.from_entry;

	/* An indirect call cannot tell against a rule, nor for a guess. */
	if (!scan->origin.guessed &&
	    (!read_user(&before, caller - sizeof(before), sizeof(before)) ||
	     !ends_with_direct_call(before)))
		return true;
	return call_leads_to(caller, entry, &none_known, &scan->memory);
}

/* At a uprobe, some kernels take the word at sp for the caller. */
static bool kernel_may_add_caller(const struct user_walk *walk)
{
	return walk->frame.interrupted && walk->uprobes.hit;
}

static void go_to_caller(struct user_walk *walk, unsigned long caller, bool by_record)
{
	struct registers *regs = &walk->registers;

	if (!by_record || kernel_may_add_caller(walk))
		fixup_repaired(walk->context, FIXUP_FRAMELESS);
	regs->known &= STACK_BASES;
	walk->frame = (struct user_frame){
		.ip = caller, .sp = regs->value[GPR_SP],
		.fp = regs->known & BIT(GPR_FP) ? regs->value[GPR_FP] : 0,
		.under_record = by_record,
	};
}

static unsigned int failed_loads(const struct scan *scan, const struct registers *regs)
{
	unsigned int lost, count = 0;

	for (lost = USER_TRACKED & ~regs->known; lost; lost &= lost - 1)
		count += scan->state.regs[__ffs(lost)].loaded;
	return count;
}

static bool step_by_rule(struct user_walk *walk)
{
	const struct user_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;
	const struct register_rule *rules = scan->state.regs;
	struct registers *regs = &walk->registers;
	unsigned long slot, sp, caller;

	if (!evaluate(scan, scan->slot, regs, &slot) || slot < frame->sp ||
	    !evaluate(scan, rules[GPR_SP], regs, &sp) || sp <= slot ||
	    (passes_over_fp(frame, slot, rules[GPR_FP]) && fp_is_frame(walk)) ||
	    !holds_return_address(walk, slot, &caller) ||
	    (scan->origin.from_entry && !calls_entry(walk, slot, caller)))
		return false;

	scan_advance(scan, regs);
	charge(walk, failed_loads(scan, regs) * FAULT_COST);
	regs->value[GPR_SP] = sp;
	go_to_caller(walk, caller, follows_record(frame, slot, scan->slot, rules[GPR_FP]));
	walk->frame.may_not_return = scan->origin.from_entry;
	return true;
}

static bool step_from_entry(struct user_walk *walk)
{
	unsigned long slot, caller;

	if (!was_just_called(walk, &slot, &caller))
		return false;
	walk->registers.value[GPR_SP] = slot + sizeof(long);
	go_to_caller(walk, caller, false);
	return true;
}

static bool step_by_record(struct user_walk *walk)
{
	struct registers *regs = &walk->registers;
	unsigned long fp = walk->frame.fp, caller;

	if (fp < walk->frame.sp || !IS_ALIGNED(fp, sizeof(long)) ||
	    !holds_return_address(walk, fp + sizeof(long), &caller) ||
	    !read_user_words(walk, &regs->value[GPR_FP], fp, 1))
		return false;
	regs->value[GPR_SP] = fp + 2 * sizeof(long);
	regs->known = BIT(GPR_SP) | BIT(GPR_FP);
	go_to_caller(walk, caller, true);
	return true;
}

static bool may_have_record(const struct user_walk *walk, enum finding finding)
{
	const struct scan *scan = walk->context->scan;
	const struct register_rule fp_rule = scan->state.regs[GPR_FP];

	/* With no look at the code, only a chain of records goes on. */
	if (finding == NOT_SOUGHT)
		return walk->frame.under_record;
	if (finding == NO_RULE || scan->origin.guessed || walk->frame.interrupted)
		return !scan->origin.fp_is_data;
	/* A rule that fails may be right, with its caller's page absent or a tail call between. */
	return walk->frame.under_record || scan->slot.base == GPR_FP ||
	       (fp_rule.base == GPR_FP && fp_rule.loaded);
}

static bool kernel_would_go_on(const struct user_walk *walk)
{
	unsigned long record[2];

	return kernel_may_add_caller(walk) ||
	       read_user_words(walk, record, walk->frame.fp, ARRAY_SIZE(record));
}

enum step frameless_step(struct user_walk *walk)
{
	struct registers *regs = &walk->registers;
	struct walk_context *context = walk->context;
	enum finding finding;

	regs->value[GPR_SP] = walk->frame.sp;
	regs->value[GPR_FP] = walk->frame.fp;
	finding = find_rule(walk);
	context->scan->memory.evidence.next = NULL;
	if (finding == RULE_FOUND) {
		if (may_be_next_entry(&walk->frame, context->scan->origin) && step_from_entry(walk))
			return STEP_TAKEN;
		if (step_by_rule(walk))
			return STEP_TAKEN;
		/* It may have failed at a read. */
		charge(walk, FAULT_COST);
	}
	if (step_from_entry(walk))
		return STEP_TAKEN;

	/* The outermost function has no rule, and the ABI has it clear the frame pointer. */
	if (finding != NO_RULE || !(regs->known & BIT(GPR_FP)) || walk->frame.fp)
		fixup_gave_up(context, FIXUP_FRAMELESS);
	if (may_have_record(walk, finding) && step_by_record(walk))
		return STEP_TAKEN;
	if (!(context->repaired & BIT(FIXUP_FRAMELESS)) && kernel_would_go_on(walk))
		fixup_repaired(context, FIXUP_FRAMELESS);
	return STEP_END;
}
