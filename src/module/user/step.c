// SPDX-License-Identifier: GPL-2.0-only
/*
 * The step from a user frame to its caller without a table. A frame that the kernel would give too
 * needs no evidence, and any other does. user_caller and frameless differ in how deep they scan.
 */
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

#define CHECK_WORK 1
#define CALL_WORK 8
/* A callee that begins further below the sampled address is not plainly the sampled function. */
#define NEAR_CALLEE 4096

/* What a rule gives. */
struct caller {
	unsigned long location, word, fp;
	/* @word without a signature, and as it was before any uprobe. */
	unsigned long ip;
	bool fp_known;
};

static bool is_near(const struct user_walk *walk, unsigned long fp, unsigned long sp)
{
	return is_near_record(fp, sp, walk->finder.word_size);
}

static unsigned long record_of(const struct user_walk *walk, const struct caller *caller)
{
	return caller->location - walk->finder.word_size;
}

/* The kind of call that the caller's address follows. A restorer or a runtime's counts as one. */
static enum call_kind call_of(struct user_walk *walk, const struct caller *caller,
			      unsigned long *target)
{
	enum call_kind kind = call_before(memory_of(&walk->finder), caller->ip, target);
	const unsigned long sp = caller->location + walk->finder.word_size;

	if (is_call(kind))
		return kind;
	if (is_restorer(walk, caller->ip, sp, false) ||
	    (kind == NO_CALL &&
	     runtime_returns_to(&walk->finder, &walk->frame, caller->ip, sp, caller->fp)))
		return INDIRECT_CALL;
	return kind;
}

static bool follows_call(struct user_walk *walk, const struct caller *caller)
{
	unsigned long target;

	return is_call(call_of(walk, caller, &target));
}

/* Absent code cannot be told from an absent page of data. */
static bool may_be_code(const struct user_walk *walk, unsigned long address)
{
	enum page_kind kind;

	if (!is_code_address(address, walk->finder.word_size))
		return false;
	kind = user_page_kind(address);
	return kind == PAGE_IS_CODE || kind == PAGE_IS_ABSENT;
}

static bool may_be_record(struct user_walk *walk, unsigned long fp)
{
	unsigned long word;

	return fetch_word(memory_of(&walk->finder), fp + walk->finder.word_size, &word) &&
	       may_be_code(walk, user_return_address(word));
}

/* arm64's kernel does not follow every frame pointer, and this one may point to a device. */
static bool leads_to_record(struct user_walk *walk, const struct caller *caller)
{
	return user_page_kind(caller->fp + walk->finder.word_size) >= PAGE_IS_DATA &&
	       may_be_record(walk, caller->fp);
}

/* Whether the record at @fp, and the one that it leads to, could both be live. */
static bool begins_chain(struct user_walk *walk, unsigned long fp)
{
	unsigned long next;

	return fetch_word(memory_of(&walk->finder), fp, &next) &&
	       is_near(walk, next, fp + 2 * walk->finder.word_size) && may_be_record(walk, fp) &&
	       may_be_record(walk, next);
}

/* A scan that has strayed into another function finds a return address beyond a live record. */
static bool skips_record(struct user_walk *walk, const struct unwind_rule *rule,
			 const struct caller *caller)
{
	struct memory *memory = memory_of(&walk->finder);
	const unsigned long fp = frame_fp(&walk->frame);
	unsigned long word, target;

	if (fp < frame_sp(&walk->frame) || fp >= record_of(walk, caller))
		return false;
	/* The caller's frame pointer cannot point into this frame. */
	if (!rule->fp.loaded)
		return true;
	/* A function that realigns its stack has a copy of its record below the return address. */
	if (!fetch_word(memory, fp, &word) || word == caller->fp)
		return false;
	/* Most often the function points the register at a buffer, where old words lie. */
	return begins_chain(walk, fp) && fetch_word(memory, fp + memory->word_size, &word) &&
	       is_call(call_before(memory, user_return_address(word), &target));
}

static bool was_just_called(struct user_walk *walk, unsigned long address)
{
	return may_work(&walk->finder, CALL_WORK) &&
	       call_leads_to(address, walk->frame.ip, &walk->frame.regs, memory_of(&walk->finder));
}

/* A path from a prologue can run off its function's end, to the entry of the next one. */
static bool is_next_entry(struct user_walk *walk)
{
	const unsigned long sp = frame_sp(&walk->frame);
	unsigned long word;

	return walk->frame.interrupted && sp % STACK_ALIGNMENT &&
	       fetch_word(memory_of(&walk->finder), sp, &word) &&
	       was_just_called(walk, is_probed(walk) ? unprobed_return(walk, sp, word) : word);
}

/*
 * clone() and setcontext() leave a function's entry where a return would find it, and an entry can
 * follow a call that never returns. No call of the ABI has put it there, so it is not aligned. A
 * caller that does not keep that alignment, as in Go, has a frame of its own to show.
 */
static noinline bool may_be_entry(struct user_walk *walk, const struct caller *caller)
{
	const unsigned long sp = caller->location + walk->finder.word_size;
	const struct scan_site site = {
		.ip = caller->ip, .after_call = true, .searched = walk->finder.search,
		.sp_alignment = sp % STACK_ALIGNMENT & -walk->finder.word_size,
	};
	struct unwind_rule rule;

	return !scan_for_rule(&walk->finder, &site, &rule) ||
	       (rule.location.base == GPR_SP && !rule.location.offset);
}

static bool scan_holds(struct user_walk *walk, const struct unwind_rule *rule,
		       const struct caller *caller)
{
	static const struct registers none_known;
	const struct unwind_frame *frame = &walk->frame;
	const struct rule_origin origin = rule->origin;
	unsigned long target;
	enum call_kind kind;

	if (rule->return_address.loaded &&
	    (caller->location < frame_sp(frame) || skips_record(walk, rule, caller)))
		return false;
	kind = call_of(walk, caller, &target);
	if (!is_call(kind))
		return false;

	if (origin.from_entry) {
		const unsigned long entry = frame->ip - origin.from_entry;

		/* An indirect call cannot tell against a prologue, nor for a guess. */
		return (kind == DIRECT_CALL ? target == entry : !origin.guessed) ||
		       (may_work(&walk->finder, CALL_WORK) &&
			call_leads_to(caller->ip, entry, &none_known, memory_of(&walk->finder)));
	}
	return HAS_LINK_REGISTER || !frame->interrupted || kind != DIRECT_CALL ||
	       !((caller->location + walk->finder.word_size) % STACK_ALIGNMENT) ||
	       frame->ip - target < NEAR_CALLEE || !may_be_entry(walk, caller);
}

/* The kernel would take this record, so only what shows it to be garbage ends the chain. */
static bool kernel_record_holds(struct user_walk *walk, const struct unwind_rule *rule,
				const struct caller *caller)
{
	const unsigned long fp = record_of(walk, caller), word_bits = walk->finder.word_size - 1;
	bool near = is_near(walk, fp, frame_sp(&walk->frame));
	bool leads_on = is_near(walk, caller->fp, caller->location + walk->finder.word_size);
	unsigned long target;

	if (!walk->stepper)
		return true;
	/* Most chains end with null or a small number, and some processes map the first page. */
	if (fp < PAGE_SIZE || !is_code_address(caller->ip ?: caller->word, walk->finder.word_size))
		return false;
	if ((near && (leads_on || !walk->finder.frames_to_scan)) ||
	    !caller->ip || !may_work(&walk->finder, 3 * CHECK_WORK))
		return true;
	if (!may_be_code(walk, caller->ip))
		return false;
	/* A pointer into bytecode or a string is seldom aligned as sp is. */
	if ((rule->origin.fp_is_data || (fp ^ frame_sp(&walk->frame)) & word_bits) && !leads_on)
		return follows_call(walk, caller) || leads_to_record(walk, caller);
	/* A table of function pointers is on no stack, follows no call and leads to no record. */
	return near || leads_on || !caller->fp || call_of(walk, caller, &target) != NO_CALL ||
	       leads_to_record(walk, caller);
}

/* A rule has given this frame pointer, which may be data. With @shown, the code has a record. */
static bool other_record_holds(struct user_walk *walk, const struct caller *caller, bool shown)
{
	unsigned long target;
	enum call_kind kind = call_of(walk, caller, &target);

	if (kind == UNREADABLE_CALL)
		return shown && may_be_code(walk, caller->ip);
	return kind != NO_CALL;
}

/* Erlang's generated code calls C on the thread's stack, and keeps its records on the process's. */
static bool may_be_other_stack(struct user_walk *walk, unsigned long fp, unsigned long sp)
{
	return fp < sp && sp - fp > LARGEST_USER_FRAME / 2 && user_page_kind(fp) == PAGE_IS_DATA &&
	       is_generated_code(memory_of(&walk->finder), walk->frame.ip);
}

bool may_read_record(struct user_walk *walk, unsigned long fp, unsigned long sp)
{
	return walk->stepper && !(fp & (walk->finder.word_size - 1)) &&
	       may_work(&walk->finder, 2 * CHECK_WORK) &&
	       (may_be_stack(fp, sp) || may_be_other_stack(walk, fp, sp));
}

/* x30 is no caller if it is the pc, and the kernel names it twice if the record has it too. */
static bool is_stale_link(struct user_walk *walk, const struct caller *caller)
{
	unsigned long kept;

	return caller->word == walk->frame.ip ||
	       (fetch_word(memory_of(&walk->finder), caller->fp + sizeof(long), &kept) &&
		user_return_address(kept) == caller->word);
}

static bool holds(struct user_walk *walk, const struct unwind_rule *rule, enum rule_source source,
		  const struct caller *caller, bool is_record)
{
	if (source == SOURCE_CALL)
		return was_just_called(walk, caller->ip);
	if (source == SOURCE_KERNEL_GUESS)
		return !HAS_LINK_REGISTER || !is_stale_link(walk, caller);
	if (source == SOURCE_KERNEL_RECORD)
		return is_near(walk, walk->finder.kernel_fp, frame_sp(&walk->frame)) &&
		       (follows_call(walk, caller) || begins_chain(walk, walk->finder.kernel_fp));
	if (rule->origin.from_entry && is_next_entry(walk))
		return false;
	if (!is_record)
		return scan_holds(walk, rule, caller);
	if (record_of(walk, caller) == walk->finder.kernel_fp)
		return kernel_record_holds(walk, rule, caller);
	return other_record_holds(walk, caller, source <= SOURCE_SCAN && !rule->origin.guessed);
}

/* Keeps @kernel_fp on the first record of the kernel's chain that the walk has not passed. */
static void pass_kernel_record(struct user_walk *walk, const struct caller *caller, bool is_record)
{
	unsigned long *kernel_fp = &walk->finder.kernel_fp, next = caller->fp;

	if (!is_record || record_of(walk, caller) != *kernel_fp) {
		pass_record_below_sp(walk);
		if (*kernel_fp < frame_sp(&walk->frame) || *kernel_fp >= caller->location)
			return;
		if (!fetch_word(memory_of(&walk->finder), *kernel_fp, &next))
			next = NO_RECORD;
	}
	*kernel_fp = kernel_follows(*kernel_fp, next) ? next : NO_RECORD;
}

/* Where the top frames have shown the kernel to be right, user_caller has nothing more to find. */
static void account_for_step(struct user_walk *walk, enum rule_source source, bool as_kernel)
{
	struct rule_finder *finder = &walk->finder;
	bool assumed = walk->frame.interrupted && finder->kernel_assumes_entry;

	if (source != SOURCE_KERNEL_GUESS && (!as_kernel || assumed))
		walk->context->repaired |= walk->stepper;
	finder->kernel_assumes_entry = false;
	if (!finder->frames_to_scan)
		return;
	if (!finder->search && (as_kernel || source > SOURCE_CALL))
		finder->frames_to_scan = 0;
	else
		finder->frames_to_scan--;
}

bool apply_rule(struct user_walk *walk, const struct unwind_rule *rule, enum rule_source source)
{
	struct unwind_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;
	struct registers *regs = &frame->regs;
	bool is_record, as_kernel, cfa_known, base_known, in_doubt;
	unsigned long cfa, base = 0;
	struct caller caller;

	if (!evaluate(scan, rule->location, regs, &caller.location))
		return false;
	is_record = source >= SOURCE_RECORD ||
		    (source <= SOURCE_SCAN && rule->return_address.loaded &&
		     record_of(walk, &caller) == frame_fp(frame));
	as_kernel = is_record && record_of(walk, &caller) == walk->finder.kernel_fp;
	if (is_record && !as_kernel) {
		if (!may_read_record(walk, record_of(walk, &caller), frame_sp(frame)))
			return false;
	} else if (source == SOURCE_KERNEL_RECORD ||
		   (!is_record && (rule->location.base != GPR_SP || rule->location.loaded))) {
		if (!may_be_stack(caller.location, frame_sp(frame)))
			return false;
	}
	if (!evaluate(scan, rule->return_address, regs, &caller.word)) {
		if (rule->return_address.loaded)
			note_failed_read(walk, caller.location);
		return false;
	}

	caller.word = user_return_address(caller.word);
	caller.ip = is_probed(walk) ? unprobed_return(walk, caller.location, caller.word) :
				      caller.word;
	caller.fp = 0;
	if (is_record)
		caller.fp_known = fetch_word(&scan->memory, record_of(walk, &caller), &caller.fp);
	else
		caller.fp_known = evaluate(scan, rule->fp, regs, &caller.fp);
	cfa_known = evaluate(scan, rule->cfa, regs, &cfa) && cfa > caller.location;
	if ((is_record && !caller.fp_known) || (!cfa_known && !is_record && !HAS_LINK_REGISTER) ||
	    !holds(walk, rule, source, &caller, is_record)) {
		/* The kernel would have gone on, into garbage. */
		if (source == SOURCE_RECORD && as_kernel && caller.fp_known)
			walk->context->repaired |= walk->stepper;
		return false;
	}

	base_known = evaluate(scan, rule->base, regs, &base);
	pass_kernel_record(walk, &caller, is_record);
	account_for_step(walk, source, as_kernel);
	/* Code that has records most likely has more, so further scans are not worth free work. */
	if (source == SOURCE_SCAN && is_record)
		end_free_scans(&walk->context->spending);
	if (HAS_LINK_REGISTER && (is_record || !cfa_known))
		walk->finder.frames_to_scan = 0;

	in_doubt = source >= SOURCE_RECORD || !cfa_known || rule->origin.ends_early;
	cfa_known &= !HAS_LINK_REGISTER || !is_record || source == SOURCE_RUNTIME;
	if (!cfa_known)
		cfa = caller.location + walk->finder.word_size;
	return_to_frame(frame, caller.word, cfa, caller.fp);
	frame->sp_is_bound &= !cfa_known;
	frame->sp_in_doubt = in_doubt;
	frame->may_not_return = rule->origin.from_entry;
	regs->value[GPR_BASE] = base;
	regs->known = BIT(GPR_SP) | (u32)caller.fp_known << GPR_FP | (u32)base_known << GPR_BASE;
	return true;
}

/* The ABI has the outermost function clear the frame pointer, and no call has come to it. */
static bool is_outermost(const struct user_walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;

	return walk->finder.search && !frame->interrupted && frame->regs.known & BIT(GPR_FP) &&
	       !frame_fp(frame) && !walk->context->starved &&
	       walk->context->spending.decision != DENIED;
}

static bool shows_kernel_record(const struct user_walk *walk, struct register_rule location)
{
	const struct unwind_frame *frame = &walk->frame;

	return !walk->finder.search && !frame->interrupted && location.base == GPR_FP &&
	       !location.loaded && location.offset == walk->finder.word_size &&
	       frame_fp(frame) == walk->finder.kernel_fp;
}

enum step end_coroutine(struct user_walk *walk)
{
	/* A sample within a switch of stacks also ends here, and is not whole. */
	if (walk->frame.is_root || is_coroutine_root(memory_of(&walk->finder), walk->frame.ip))
		walk->context->end = END_WHOLE;
	if (walk->finder.kernel_fp + 1 > PAGE_SIZE)
		walk->context->repaired |= walk->stepper;
	return STACK_ENDS;
}

enum step step_to_caller(struct user_walk *walk)
{
	struct rule_finder *finder = &walk->finder;
	struct walk_context *context = walk->context;
	enum rule_source source = SOURCE_RUNTIME;
	bool scanning = finder->frames_to_scan || has_shown(&finder->runtimes, RUNTIME_HOTSPOT);
	struct unwind_rule *rule = &walk->rule;

	for (;; source++) {
		source = find_rule(finder, &walk->frame, source, rule);
		if (source == OUTERMOST_FRAME)
			return end_coroutine(walk);
		if (source == SOURCE_SCAN && shows_kernel_record(walk, rule->location)) {
			finder->frames_to_scan = 0;
			return SCANNING_ENDS;
		}
		if (source > SOURCE_CALL && scanning) {
			scanning = false;
			if (!is_outermost(walk))
				context->gave_up |= walk->stepper;
		}
		if (source == NO_SOURCE)
			return STACK_ENDS;
		/* Reading the first page would serve only the counter, and cost a page fault. */
		if (source == SOURCE_RECORD && frame_fp(&walk->frame) < PAGE_SIZE &&
		    walk->stepper && fixup_on(context, FIXUP_FAST_UNWIND))
			continue;
		if (apply_rule(walk, rule, source))
			break;
	}
	if (source > SOURCE_CALL && (context->spending.decision == DENIED || !finder->budget)) {
		finder->frames_to_scan = 0;
		finder->runtimes.is_on &= has_shown(&finder->runtimes, RUNTIME_HOTSPOT);
	}
	return STEPPED;
}
