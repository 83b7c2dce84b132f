// SPDX-License-Identifier: GPL-2.0-only
/*
 * unwind_tables: one step by any rule of a table. Unwind data can be wrong, most often in assembly,
 * so the caller must follow a call; otherwise the other sources are asked.
 */
#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/find_table.h>
#include <callchain_fix/page_owner.h>
#include <callchain_fix/user_walk.h>

/* A frame, and the CFA that its rule gives. */
struct step_start {
	struct user_walk *walk;
	unsigned long cfa;
};

/* The address comes from a file's word and any register, and even a read can harm a device. */
static bool read_stack_word(struct user_walk *walk, unsigned long address, unsigned long *word)
{
	if (!(address & (walk->finder.word_size - 1)) &&
	    (!((address ^ frame_sp(&walk->frame)) & PAGE_MASK) ||
	     user_page_kind(address) >= PAGE_IS_DATA) &&
	    fetch_word(memory_of(&walk->finder), address, word))
		return true;
	note_failed_read(walk, address);
	return false;
}

static bool recover(const struct step_start *start, struct register_rule rule, unsigned long *value)
{
	const unsigned long mask = memory_of(&start->walk->finder)->word_mask;
	const struct registers *regs = &start->walk->frame.regs;
	unsigned long sum;

	if (rule.base == GPR_CFA)
		sum = start->cfa;
	else if (rule.base < GPR_COUNT && regs->known & BIT(rule.base))
		sum = regs->value[rule.base];
	else
		return false;
	sum = (sum + rule.offset) & mask;
	if (rule.loaded && !read_stack_word(start->walk, sum, &sum))
		return false;
	*value = (sum + rule.addend) & mask;
	return true;
}

static struct register_rule rule_of_slot(unsigned int slot, unsigned int reg, unsigned int word)
{
	return slot ? word_at(register_plus(GPR_CFA, -slot * word)) : register_plus(reg, 0);
}

/* follow_tables() does not carry the base register from frame to frame, so neither does this. */
static void spell_out(struct unusual_rule *to, const struct user_walk *walk)
{
	const unsigned int word = walk->finder.word_size;
	const struct table_rule rule = walk->table_rule;
	const bool keeps_base = walk->frame.interrupted && !HAS_LINK_REGISTER;

	*to = (struct unusual_rule){
		.cfa = register_plus(rule.kind == TABLE_FROM_SP ? GPR_SP : GPR_FP, rule.offset),
		.sp = register_plus(GPR_CFA, 0),
		.return_address = rule_of_slot(rule.return_slot, GPR_LINK, word),
		.fp = rule_of_slot(rule.fp_slot, GPR_FP, word),
		.base = rule_of_slot(rule.base_slot, keeps_base ? GPR_BASE : GPR_NONE, word),
	};
}

bool is_described_call(struct user_walk *walk, unsigned long ip, struct table_rule rule)
{
	struct page_owner owner;
	unsigned long target;

	if ((rule.kind == TABLE_OUTERMOST && rule.offset == OUTERMOST_WITHOUT_CALL) ||
	    call_before(memory_of(&walk->finder), ip, &target) != NO_CALL)
		return true;
	/* A uprobe's breakpoint may stand on the call, in a private copy of the page. */
	return is_probed(walk) && user_page_owner(ip - 1, &owner) && owner.is_anonymous;
}

/* Sets @rule to the caller's own. */
static bool is_caller(struct user_walk *walk, unsigned long ip, unsigned long sp,
		      struct table_rule *rule)
{
	struct rule_finder *finder = &walk->finder;
	const struct code_page *page;
	const struct cached_vma *vma;
	unsigned long target;
	enum call_kind kind;

	if (!is_code_address(ip, finder->word_size))
		return false;
	page = find_table(finder, ip - 1);
	*rule = page ? rule_in_page(page, ip - 1) : (struct table_rule){};
	if (rule->kind >= TABLE_UNUSUAL)
		return is_described_call(walk, ip, *rule) || is_restorer(walk, ip, sp, false);

	kind = call_before(memory_of(finder), ip, &target);
	if (is_call(kind) || is_restorer(walk, ip, sp, false))
		return true;
	vma = kind == UNREADABLE_CALL ? recall_vma(&finder->tables, ip - 1) : NULL;
	return vma && vma->is_executable;
}

/*
 * Assembly keeps its CFA in a scratch register while it calls helpers that leave that one alone. A
 * function that has nothing on the stack has not saved and changed any other.
 */
static bool keeps_registers(const struct user_walk *walk, struct table_rule callers_rule)
{
	return walk->frame.interrupted && callers_rule.kind == TABLE_UNUSUAL &&
	       walk->table_rule.kind == TABLE_FROM_SP &&
	       walk->table_rule.offset == (HAS_LINK_REGISTER ? 0 : walk->finder.word_size);
}

static bool apply_table_rule(struct user_walk *walk, const struct unusual_rule *rule)
{
	const unsigned int word = walk->finder.word_size;
	const struct register_rule saved = rule->return_address;
	unsigned long address, ip, sp, fp = 0, base = 0;
	struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;
	struct step_start start = { walk };
	bool is_kernels, is_root = false, was_interrupted = false;
	struct table_rule callers_rule = {};
	u32 known = BIT(GPR_SP);

	if (!recover(&start, rule->cfa, &start.cfa) || !recover(&start, rule->sp, &sp) ||
	    !recover(&start, saved, &address))
		return false;
	/* glibc's lazy binding on arm64 leaves out of its CFA what the PLT has pushed. */
	if (HAS_LINK_REGISTER && saved.base == GPR_CFA && saved.loaded && saved.offset >= 0)
		sp = max(sp, start.cfa + saved.offset + word);
	/* A rule can load sp from any word, and the walk would leave the kernel's chain for it. */
	if (!is_code_address(sp, word))
		return false;
	address = user_return_address(address);
	ip = is_probed(walk) ? unprobed_return(walk, sp - word, address) : address;
	is_kernels = saved.base == GPR_CFA && saved.loaded &&
		     start.cfa + saved.offset == finder->kernel_fp + word;
	if (!is_caller(walk, ip, sp, &callers_rule)) {
		is_root = returns_to_root(memory_of(finder), frame, ip);
		/* Go's signal handlers make it seem that the interrupted instruction has called. */
		was_interrupted = !HAS_LINK_REGISTER && is_kernels &&
				  callers_rule.kind >= TABLE_UNUSUAL;
		if (!is_root && !was_interrupted)
			return false;
	}

	if (keeps_registers(walk, callers_rule))
		known |= frame->regs.known & ~BIT(GPR_LINK);
	known |= (u32)recover(&start, rule->fp, &fp) << GPR_FP;
	known |= (u32)recover(&start, rule->base, &base) << GPR_BASE;
	/* After a switch of stacks the kernel's record may lie below sp. */
	if (!pass_kernel_records(walk, is_kernels ? finder->kernel_fp : frame_sp(frame), sp, fp) ||
	    !is_kernels || finder->kernel_assumes_entry)
		fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
	finder->kernel_assumes_entry = false;

	return_to_frame(frame, address, sp, fp);
	frame->sp_is_bound = false;
	frame->interrupted = was_interrupted;
	frame->is_root = is_root;
	if (!HAS_LINK_REGISTER)
		frame->regs.value[GPR_BASE] = base;
	frame->regs.known = known;
	return true;
}

static bool kernel_goes_on(struct user_walk *walk)
{
	const unsigned long record = walk->finder.kernel_fp;
	unsigned long word;

	/* Reading the first page would serve only the counter, and cost a page fault. */
	if (record == NO_RECORD ||
	    (record < PAGE_SIZE && fixup_on(walk->context, FIXUP_FAST_UNWIND)))
		return walk->finder.kernel_assumes_entry;
	return walk->finder.kernel_assumes_entry ||
	       fetch_word(memory_of(&walk->finder), record, &word);
}

/* Go clears the frame pointer where it leaves a goroutine for good. */
static bool ends_at_record(const struct user_walk *walk)
{
	return walk->table_rule.kind == TABLE_RECORD && !walk->frame.interrupted &&
	       walk->frame.regs.known & BIT(GPR_FP) && !frame_fp(&walk->frame) &&
	       walk->finder.kernel_fp + 1 <= PAGE_SIZE;
}

enum step step_by_table(struct user_walk *walk)
{
	const struct table_rule rule = walk->table_rule;
	struct unusual_rule spelled_out;

	if (rule.kind == TABLE_OUTERMOST || ends_at_record(walk)) {
		if (!(walk->context->repaired & BIT(FIXUP_UNWIND_TABLES)) && kernel_goes_on(walk))
			fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
		if (rule.kind == TABLE_OUTERMOST)
			walk->context->end = END_WHOLE;
		return STACK_ENDS;
	}
	if (rule.kind < TABLE_UNUSUAL)
		return NO_STEP;
	if (!may_work(&walk->finder, STEP_WORK)) {
		walk->finder.tables.is_on = false;
		return NO_STEP;
	}
	if (rule.kind == TABLE_UNUSUAL)
		spelled_out = *unusual_rule_of(walk->table, rule);
	else
		spell_out(&spelled_out, walk);
	return apply_table_rule(walk, &spelled_out) ? STEPPED : NO_STEP;
}
