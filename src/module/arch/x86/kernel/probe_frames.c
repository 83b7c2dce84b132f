// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe_frames: steps out of thunks, ftrace's trampolines and the copies that kprobes run. These
 * have no unwind data, or return to the start of a function in order to jump there.
 */
#include <linux/kprobes.h>

#include <arch/evidence.h>
#include <arch/machine.h>
#include <arch/probe_code.h>
#include <callchain_fix/return_hooks.h>

/* Refilling the return stack buffer nests the most calls. */
#define MAX_CALLS_IN_THUNKS 18
#define USUAL_ALIGNMENT 16
#define MAX_MODULE_SYMBOLS 4096
#define SYMBOLS_A_WORK 4

enum landing { IN_BODY, NOT_KNOWN, ON_ENTRY };

/* The kernel finds a symbol in a module by reading all of that module's. */
static bool may_look_up(struct kernel_walk *walk, unsigned long address)
{
	const struct module *module;
	unsigned int count;

	if (!in_module_space(address))
		return true;
	module = static_call(call_module_of_text)(address);
	count = module ? rcu_dereference_raw(module->kallsyms)->num_symtab : 0;
	return count <= MAX_MODULE_SYMBOLS &&
	       spend(&walk->context->spending, count / SYMBOLS_A_WORK);
}

/* Only the symbols tell a return address from a function that follows a call that never returns. */
static enum landing landing_at(struct kernel_walk *walk, unsigned long address)
{
	unsigned long size, offset = 0;
	bool after_call;

	if (is_return_hook(address) || !is_code(address))
		return IN_BODY;
	after_call = follows_call(address);
	if (after_call && !IS_ALIGNED(address, USUAL_ALIGNMENT))
		return IN_BODY;
	if (!after_call && in_module_space(address) && !bpf_symbol_at(address))
		return ON_ENTRY;
	if (!may_look_up(walk, address))
		return NOT_KNOWN;
	if (!static_call(call_symbol_extent)(address, &size, &offset))
		return after_call ? IN_BODY : ON_ENTRY;
	return offset ? IN_BODY : ON_ENTRY;
}

static bool read_slot(struct kernel_walk *walk, unsigned long slot, unsigned long *word)
{
	memory_open(&walk->context->scan->memory, sizeof(long), walk->unwinder.frame.sp);
	return fetch_word(&walk->context->scan->memory, slot, word);
}

/* If the return through @slot is a jump, the function that it starts returns through the next. */
static bool leave_through(struct kernel_walk *walk, struct unwinder *caller, unsigned long slot)
{
	unsigned long word;
	enum landing landing;

	if (!read_slot(walk, slot, &word))
		return false;
	landing = landing_at(walk, word);
	if (landing == ON_ENTRY)
		slot += sizeof(long);
	if (landing == NOT_KNOWN || !return_from(walk, caller, slot))
		return false;
	caller->frame.at_entry = follows_hook_call(caller->frame.ip);
	return true;
}

/* The BPF interpreter and the 32-bit JIT's tail calls do, and then no return address is at sp. */
static noinline bool jumps_into_function(struct kernel_walk *walk, unsigned long word)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	unsigned int reg = thunk_register(frame->ip);
	struct registers regs;

	/* A trampoline calls the traced function behind its start. */
	if (!frame->regs || reg == GPR_NONE || bpf_trampoline_at(word))
		return false;
	frame_registers(&regs, frame);
	return is_known_text(regs.value[reg]) && landing_at(walk, regs.value[reg]) != ON_ENTRY;
}

static bool leave_thunk(struct kernel_walk *walk, struct unwinder *caller)
{
	unsigned long word = 0, slot = caller->frame.sp;
	int i;

	/* A thunk's calls to itself never return. */
	for (i = 0; i < MAX_CALLS_IN_THUNKS && read_slot(walk, slot, &word) &&
	     !in_module_space(word) && in_thunk(word); i++)
		slot += sizeof(long);

	/* A BPF tail call jumps with its frame in place. */
	if (slot == caller->frame.fp)
		return unwinder_follow_fp(caller) && kretprobe_recover(walk, caller) &&
		       is_return_address(caller->frame.ip);
	return !jumps_into_function(walk, word) && leave_through(walk, caller, slot);
}

static bool leave_ftrace_code(struct kernel_walk *walk, struct unwinder *caller)
{
	unsigned long slot;

	return find_return(walk, CODE_STUB, &slot, &caller->frame.fp) &&
	       leave_through(walk, caller, slot);
}

static bool leave_kprobe_copy(struct kernel_walk *walk, struct unwinder *caller)
{
	struct kernel_frame probed = { .sp = caller->frame.sp, .fp = caller->frame.fp };
	struct scan *scan = walk->context->scan;
	struct kprobe_copy copy;
	struct registers regs;

	if (!find_kprobe_copy(&copy, caller->frame.ip))
		return false;
	frame_registers(&regs, &caller->frame);
	if (copy.restored_at &&
	    !(scan_frame(walk->context, &caller->frame, CODE_STUB, copy.restored_at) &&
	      evaluate(scan, scan->state.regs[GPR_SP], &regs, &probed.sp) &&
	      evaluate(scan, scan->state.regs[GPR_FP], &regs, &probed.fp)))
		return false;
	probed.ip = copy.original;
	probed.interrupted = true;
	unwinder_move_to(caller, &probed);
	return true;
}

/* The byte after a one-byte push or pop has the unwind data of the next instruction. */
static bool is_past_kprobe(const struct kernel_frame *frame)
{
	const struct kprobe *probe;

	if (!IS_ENABLED(CONFIG_UNWINDER_ORC) || !frame->interrupted)
		return false;
	probe = kprobe_trapped_at(frame->ip);
	return probe && !(probe->flags & KPROBE_FLAG_FTRACE);
}

static bool leave_probed_function(struct kernel_walk *walk, struct unwinder *caller)
{
	struct kernel_frame probed = caller->frame;

	probed.ip--;
	probed.regs = NULL;
	unwinder_move_to(caller, &probed);
	return unwinder_step(caller);
}

/* RHEL 9 and 6.2 have no ORC data for the padding before a function. */
static bool is_in_padding(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	unsigned long function;

	if (!IS_ENABLED(CONFIG_UNWINDER_ORC) || !frame->interrupted)
		return false;
	function = end_of_call_counter(frame->ip);
	return function && landing_at(walk, function) == ON_ENTRY;
}

/* Below a call, ORC data describes ftrace's code. */
static bool is_in_ftrace(const struct kernel_frame *frame)
{
	return (frame->interrupted || !IS_ENABLED(CONFIG_UNWINDER_ORC)) &&
	       in_ftrace_code(frame->ip);
}

bool probe_frames_step(struct kernel_walk *walk)
{
	enum { THUNK, FTRACE, KPROBE_COPY, PAST_KPROBE, PADDING } place;
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller;

	if (!fixup_on(walk->context, FIXUP_PROBE_FRAMES))
		return false;
	if ((frame->interrupted || !in_module_space(frame->ip)) && in_thunk(frame->ip))
		place = THUNK;
	else if (is_in_ftrace(frame))
		place = FTRACE;
	else if (in_kprobe_copy(frame->ip))
		place = KPROBE_COPY;
	else if (is_past_kprobe(frame))
		place = PAST_KPROBE;
	else if (is_in_padding(walk))
		place = PADDING;
	else
		return false;

	caller = walk->unwinder;
	if (place == THUNK ? leave_thunk(walk, &caller) :
	    place == FTRACE ? leave_ftrace_code(walk, &caller) :
	    place == PADDING ? return_from(walk, &caller, caller.frame.sp) :
	    place == KPROBE_COPY ? leave_kprobe_copy(walk, &caller) :
				   leave_probed_function(walk, &caller))
		return take_step(walk, &caller, FIXUP_PROBE_FRAMES);
	fixup_gave_up(walk->context, FIXUP_PROBE_FRAMES);
	return false;
}

bool probe_frames_knows(struct kernel_walk *walk)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;

	if (!fixup_on(walk->context, FIXUP_PROBE_FRAMES) || !frame->interrupted ||
	    !in_thunk(frame->ip))
		return false;
	fixup_repaired(walk->context, FIXUP_PROBE_FRAMES);
	return true;
}
