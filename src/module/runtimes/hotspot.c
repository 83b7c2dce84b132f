// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rules for the frames of the HotSpot JVM. The nearest prologue before an address, in its block of
 * code, is most likely its own. The caller that it leads to, or a scan, must confirm that.
 */
#include <arch/user_memory.h>
#include <callchain_fix/hotspot.h>
#include <callchain_fix/user_walk.h>

#define WORD ((int)sizeof(long))
/* By release and architecture, the word of the interpreter's frame that locates its monitors. */
#define FIRST_MONITOR_SLOT 8
#define LAST_MONITOR_SLOT 10
#define MONITOR_SIZE 16
/* Between a compiled frame and the interpreter's or the call stub's lie only arguments. */
#define LARGEST_ARGUMENTS 512

struct caller {
	unsigned long ip, sp, fp;
};

/*
 * An interpreter's frame has a word that points at itself, or past the monitors below it; from Java
 * 22 on, in words from @fp. Sets @callee_sp, which is 0 unless the frame is calling Java code.
 */
static bool is_interpreter_frame(struct memory *memory, unsigned long fp, unsigned long sp,
				 unsigned long *callee_sp)
{
	const unsigned long lowest = fp - FIRST_MONITOR_SLOT * WORD;
	unsigned long words[LAST_MONITOR_SLOT], place, top;
	const unsigned long *end = words + ARRAY_SIZE(words);
	int slot;

	if (!is_near_record(lowest, sp, WORD) || !may_be_stack(fp - 1, sp) ||
	    (offset_in_page(fp - 1) < sizeof(words) &&
	     user_page_kind(fp - sizeof(words)) < PAGE_IS_DATA) ||
	    !fetch_user_longs(memory, fp - sizeof(words), words, ARRAY_SIZE(words)) ||
	    !(is_callers_sp(end[-1], fp) ||
	      (HAS_LINK_REGISTER && is_callers_sp(end[-1] + LARGEST_LOCALS, fp))))
		return false;
	*callee_sp = (long)end[-2] < 0 ? fp + end[-2] * WORD : end[-2];
	for (slot = FIRST_MONITOR_SLOT; slot <= LAST_MONITOR_SLOT; slot++) {
		place = fp - slot * WORD;
		top = (long)end[-slot] < 0 ? fp + end[-slot] * WORD : end[-slot];
		if (top >= sp && top <= place && !((place - top) % MONITOR_SIZE))
			return true;
	}
	return false;
}

static bool stub_rule(struct unwind_rule *rule)
{
	record_rule(rule, GPR_FP, 0, WORD);
	rule->cfa = register_plus(GPR_FP, 2 * WORD);
	return true;
}

static bool interpreter_rule(struct memory *memory, const struct unwind_frame *frame,
			     struct unwind_rule *rule)
{
	const unsigned long sp = frame_sp(frame), fp = frame_fp(frame);
	unsigned long callers_sp;

	if (!is_near_record(fp, sp, WORD) || !may_be_stack(fp - WORD, sp) ||
	    !fetch_word(memory, fp - WORD, &callers_sp))
		return false;
	stub_rule(rule);
	if (is_callers_sp(callers_sp, fp))
		rule->cfa.offset = callers_sp - fp;
	return true;
}

static bool read_caller(struct rule_finder *finder, const struct unwind_frame *frame,
			const struct unwind_rule *rule, struct caller *caller)
{
	struct scan *scan = finder->context->scan;

	if (!evaluate(scan, rule->cfa, &frame->regs, &caller->sp) ||
	    (rule->return_address.loaded && !may_be_stack(caller->sp - WORD, frame_sp(frame))) ||
	    !evaluate(scan, rule->return_address, &frame->regs, &caller->ip) ||
	    !evaluate(scan, rule->fp, &frame->regs, &caller->fp))
		return false;
	caller->ip = user_return_address(caller->ip);
	return true;
}

static bool is_replaced_address(struct memory *memory, unsigned long ip)
{
	return is_deoptimisation_handler(memory, ip) || is_return_barrier(memory, ip);
}

/* Whether @caller calls this method, is the JVM's doing, or has a frame that ends at this one. */
static bool confirms(struct memory *memory, const struct caller *caller, unsigned long entry)
{
	unsigned long target, callee_sp;
	const enum call_kind kind = call_before(memory, caller->ip, &target);

	if (kind == DIRECT_CALL && entry - target <= CLASS_CHECK_SIZE)
		return true;
	if (kind == NO_CALL && is_replaced_address(memory, caller->ip))
		return true;
	if (is_interpreter_return(memory, caller->ip))
		return is_interpreter_frame(memory, caller->fp, caller->sp, &callee_sp) &&
		       callee_sp - caller->sp <= LARGEST_ARGUMENTS;
	return kind == INDIRECT_CALL && caller->fp - caller->sp <= LARGEST_ARGUMENTS &&
	       is_call_stub_return(memory, caller->ip);
}

/* Whether the call that ends at @ip goes to a stub, and not to a method. */
static bool is_virtual_call(struct memory *memory, unsigned long ip)
{
	unsigned long target, word;
	int offset;

	if (call_before(memory, ip, &target) != DIRECT_CALL)
		return false;
	for (offset = 0; offset <= CLASS_CHECK_SIZE; offset += METHOD_ALIGNMENT)
		if (!read_code(memory, target + offset, &word, 1) || may_begin_method(word))
			return false;
	return true;
}

/* A virtual call names no method. Then two known callers in a row confirm the frame. */
static bool confirms_virtual_call(struct rule_finder *finder, const struct caller *caller)
{
	struct memory *memory = memory_of(finder);
	unsigned long word, location;
	union java_site site;

	if (!recall_java_site(finder, caller->ip, &site) || !site.is_virtual)
		return false;
	location = caller->sp + site.size * METHOD_ALIGNMENT - WORD;
	return may_be_stack(location, caller->sp) && fetch_word(memory, location, &word) &&
	       recall_java_site(finder, user_return_address(word), &site);
}

/* The stub has its method's name, so the call within that method is left out. */
static bool own_stub_rule(struct rule_finder *finder, const struct unwind_frame *frame,
			  struct unwind_rule *rule)
{
	union java_site site;
	unsigned long ip;

	if (!fetch_word(memory_of(finder), frame_sp(frame), &ip) ||
	    !recall_java_site(finder, ip, &site) || !site.to_prologue)
		return false;
	sized_rule(rule, ENTRY_FRAME_SIZE + site.size * METHOD_ALIGNMENT, true);
	return true;
}

static bool interrupted_method(struct rule_finder *finder, const struct unwind_frame *frame,
			       struct unwind_rule *rule)
{
	const bool is_jvm = has_shown(&finder->runtimes, RUNTIME_HOTSPOT);
	const enum java_place place = java_place_of(memory_of(finder), frame);
	struct java_method method;
	struct caller caller;
	long offset;

	if (place == IN_NO_FRAME || place == IN_FRAME_OF_RECORD_ONLY) {
		sized_rule(rule, place == IN_NO_FRAME ? ENTRY_FRAME_SIZE : 2 * WORD,
			   place != IN_NO_FRAME);
		return is_jvm;
	}
	if (place == IN_OWN_STUB)
		return own_stub_rule(finder, frame, rule);
	if (!find_java_method(finder, frame, &method))
		return false;
	offset = frame->ip - method.entry;
	if (offset >= method.body_at && place == IN_UNKNOWN_PLACE)
		return false;
	sized_rule(rule, offset < method.lowered_at ? ENTRY_FRAME_SIZE :
			 offset < method.body_at ? method.first_size : method.size,
		   offset >= method.saved_at);
	/* Only a direct call comes to a class check. Old code may lie after an adapter's end. */
	return read_caller(finder, frame, rule, &caller) &&
	       ((offset >= 0 && confirms_virtual_call(finder, &caller)) ||
		confirms(memory_of(finder), &caller, method.entry));
}

/* Known callers alone can confirm a wrong size, if that reaches to the end of the next frame. */
static bool confirms_size(struct rule_finder *finder, const struct unwind_frame *frame,
			  const struct caller *caller)
{
	struct unwind_rule scanned;

	if (!scan_frame_code(finder, frame, &scanned))
		return finder->context->spending.decision != DENIED &&
		       confirms_virtual_call(finder, caller);
	return scanned.location.base == GPR_SP && !scanned.location.loaded &&
	       frame_sp(frame) + scanned.location.offset == caller->sp - WORD;
}

/* Only on the way to the interpreter does sp move. A stub's frame begins with its record. */
static bool doubts_sp(struct memory *memory, const struct unwind_frame *frame)
{
	unsigned long target, word;
	enum call_kind kind;

	if (!frame->sp_in_doubt)
		return false;
	kind = call_before(memory, frame->ip, &target);
	if (kind == INDIRECT_CALL)
		return HAS_LINK_REGISTER;
	return kind != DIRECT_CALL || !read_code(memory, target, &word, 1) || !begins_stub(word);
}

static bool calling_method(struct rule_finder *finder, const struct unwind_frame *frame,
			   bool in_doubt, struct unwind_rule *rule)
{
	struct memory *memory = memory_of(finder);
	struct java_method method;
	struct caller caller;
	unsigned long target;

	if (!find_java_method(finder, frame, &method))
		return false;
	sized_rule(rule, method.size, true);
	if (!read_caller(finder, frame, rule, &caller))
		return false;
	if (confirms(memory, &caller, method.entry)) {
		/* Around other calls sp may be lower, and an old word may have confirmed it. */
		if (!is_java_call(frame->ip) ||
		    call_before(memory, frame->ip, &target) != DIRECT_CALL)
			return true;
	} else if (in_doubt) {
		/* The scan would start from the same sp. */
		finder->runtimes.is_on = false;
		finder->frames_to_scan = 0;
		return false;
	} else if (is_deoptimisation_handler(memory, frame->ip)) {
		/* No path leads from there to a return, and only a method has such a handler. */
		return true;
	} else if (!confirms_size(finder, frame, &caller)) {
		return false;
	}
	keep_java_site(finder, frame->ip, method.entry, method.size / METHOD_ALIGNMENT,
		       is_virtual_call(memory, frame->ip));
	return true;
}

bool hotspot_rule(struct rule_finder *finder, const struct unwind_frame *frame,
		  struct unwind_rule *rule)
{
	const bool is_jvm = has_shown(&finder->runtimes, RUNTIME_HOTSPOT);
	struct memory *memory = memory_of(finder);
	const bool in_doubt = doubts_sp(memory, frame);
	unsigned long callee_sp;
	union java_site site;
	bool in_interpreter;

	if (!frame->interrupted && recall_java_site(finder, frame->ip, &site)) {
		if (!site.to_prologue && site.size == INTERPRETER_SITE)
			return interpreter_rule(memory, frame, rule);
		if (!site.to_prologue)
			return stub_rule(rule);
		sized_rule(rule, site.size * METHOD_ALIGNMENT, true);
		if (!in_doubt)
			return true;
	}

	if (!is_generated_code(memory, frame->ip))
		return false;

	/* Compiled code may leave the frame pointer on the frame of an interpreted caller. */
	in_interpreter = is_interpreter_frame(memory, frame_fp(frame), frame_sp(frame), &callee_sp);
	if (in_interpreter && !callee_sp && is_jvm)
		return interpreter_rule(memory, frame, rule);
	if (frame->interrupted)
		return interrupted_method(finder, frame, rule);
	if (in_interpreter && is_interpreter_return(memory, frame->ip)) {
		keep_java_site(finder, frame->ip, 0, INTERPRETER_SITE, false);
		return interpreter_rule(memory, frame, rule);
	}
	if (is_jvm &&
	    (is_call_stub_return(memory, frame->ip) || is_return_barrier(memory, frame->ip))) {
		keep_java_site(finder, frame->ip, 0, CALL_STUB_SITE, false);
		return stub_rule(rule);
	}
	if (calling_method(finder, frame, in_doubt, rule))
		return true;
	/* Without a wide scan, only this shows that a stub's record ends its frame. */
	return HAS_LINK_REGISTER && is_jvm && !in_interpreter && stub_rule(rule);
}

bool hotspot_returns_to(struct memory *memory, unsigned long ip, unsigned long sp,
			unsigned long fp)
{
	unsigned long callee_sp;

	if (!is_generated_code(memory, ip))
		return false;
	if (is_replaced_address(memory, ip))
		return true;
	return is_interpreter_return(memory, ip) &&
	       is_interpreter_frame(memory, fp, sp, &callee_sp) && callee_sp;
}
