/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a user stack, and its fixups. */
#ifndef CALLCHAIN_FIX_USER_WALK_H
#define CALLCHAIN_FIX_USER_WALK_H

#include <callchain_fix/arch.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/uprobe_state.h>

/* A frame record that is further than this above sp is taken to be on another stack. */
#define LARGEST_USER_FRAME (1UL << 20)

/* Too large for the stack. */
struct user_walk {
	struct unwind_frame frame;
	struct rule_finder finder;
	/* The one that is being tried. */
	struct unwind_rule rule;
	struct walk_context *context;
	struct pt_regs *regs;
	/* The fixup that finds callers and ends garbage, as a mask. It is 0 if both are off. */
	unsigned long stepper;
	struct uprobe_state uprobes;
	/* Whether the task has ever hit a uprobe. If not, @uprobes and @returns mean nothing. */
	bool probed;
	/* All registered restorers lie between these. They are 0 until that is first asked. */
	unsigned long first_restorer, last_restorer;
	struct return_slots returns;
	/* What the CPU lends this walk. Only the outermost has a cache. */
	struct rule_cache *cache;
	struct path_search *search;
};

/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context);

/* Moves the walk to the caller, if the result of @rule passes the checks that @source needs. */
bool apply_rule(struct user_walk *walk, const struct unwind_rule *rule, enum rule_source source);

enum step {
	STACK_ENDS,
	STEPPED,
	/* The code has a record on the kernel's chain, so user_caller ends, with no step. */
	SCANNING_ENDS,
};

/* By the first rule that holds. */
enum step step_to_caller(struct user_walk *walk);
/* Off the kernel's chain, @fp is a word from the stack, and even a read can harm a device. */
bool may_read_record(struct user_walk *walk, unsigned long fp, unsigned long sp);
/* Stores a run of records into @chain, which has room. Returns false if the stack ends. */
bool follow_records(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);

/* At the top of the stack, and in a function that a signal has interrupted. */
static inline void start_scanning(struct user_walk *walk)
{
	walk->finder.frames_to_scan = walk->finder.search ? UINT_MAX :
				      walk->stepper ? MAX_SCANNED_FRAMES : 0;
}

/* Whether a record at @fp is where a caller's would be: a little above @sp, and aligned. */
static inline bool is_near_record(unsigned long fp, unsigned long sp, unsigned int word_size)
{
	return !((fp - sp) & (-LARGEST_USER_FRAME | (word_size - 1)));
}

static inline bool on_restorer(struct user_walk *walk)
{
	struct unwind_frame *frame = &walk->frame;

	if (!frame->no_signal)
		frame->no_signal = !fixup_on(walk->context, FIXUP_SIGNAL_FRAMES) ||
				   !is_restorer(walk, frame->ip, frame_sp(frame),
						frame->interrupted);
	return !frame->no_signal;
}

/* Steps from a restorer to the function that the signal has interrupted, if it can. */
bool signal_frames_step(struct user_walk *walk);
/* The flags of an action whose restorer begins at most @size bytes before @ip, or 0. */
unsigned long registered_restorer(struct user_walk *walk, unsigned long ip, unsigned int size,
				  unsigned long *start);

/* Returns false if the list of pending returns may not be read now. */
bool uretprobe_begin(struct user_walk *walk);
/* Puts the caller in place of a trampoline. Returns false if the frame must be left out. */
bool uretprobe_recover(struct user_walk *walk);
/* The address that the word @address in @slot stands for, or 0. Changes and counts nothing. */
unsigned long unprobed_return(struct user_walk *walk, unsigned long slot, unsigned long address);
/* Puts the program's own address in place of one in the [uprobes] page. */
void uprobe_step_recover(struct user_walk *walk);
/* What a uprobe's breakpoint hides at the address of an interrupted frame, or 0. */
u32 hidden_instruction(struct user_walk *walk);

/* Whether any of these five has something to do. */
static __always_inline bool is_probed(const struct user_walk *walk)
{
	return IS_ENABLED(CONFIG_UPROBES) && walk->probed;
}

#endif
