/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a user stack, and its fixups. */
#ifndef CALLCHAIN_FIX_USER_WALK_H
#define CALLCHAIN_FIX_USER_WALK_H

#include <callchain_fix/arch.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/uprobe_state.h>

#define STEPPER_FIXUPS (BIT(FIXUP_USER_CALLER) | BIT(FIXUP_FRAMELESS) | BIT(FIXUP_UNWIND_TABLES))

/* A frame record that is further than this above sp is taken to be on another stack. */
#define LARGEST_USER_FRAME (1UL << 20)

/* Of follow_tables(): a frame with its rule, the caller that this gives, and the chain's room. */
struct table_run {
	unsigned long sp, fp, link;
	const struct table_rule *rule;
	unsigned long caller_ip, caller_sp, caller_fp;
	u64 *next, *end;
	/* A step was not by a frame record. */
	bool leaves_records;
};

/* Too large for the stack. */
struct user_walk {
	struct unwind_frame frame;
	/* What the frame's table says. @table is needed only for an unusual rule. */
	struct table_rule table_rule;
	const struct unwind_table *table;
	struct table_run run;
	/* The one that is being tried, of another source. */
	struct unwind_rule rule;
	/* How far the kernel's own chain may still be followed under the tables' steps. */
	unsigned int kernel_records_left;
	struct walk_context *context;
	struct pt_regs *regs;
	/* The fixup that finds callers and ends garbage, as a mask. It is 0 if all are off. */
	unsigned long stepper;
	struct uprobe_state uprobes;
	/* Whether the task has ever hit a uprobe. If not, @uprobes and @returns mean nothing. */
	bool probed;
	/* All registered restorers lie between these. They are 0 until that is first asked. */
	unsigned long first_restorer, last_restorer;
	struct rule_finder finder;
	struct return_slots returns;
	/* What the CPU lends this walk. Only the outermost has a cache. */
	struct rule_cache *cache;
	struct path_search *search;
};

/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context);

/* Returns the number of frames, or 0 to leave the stack to tracefs. */
unsigned int userstacktrace_save(unsigned long *store, unsigned int size,
				 struct walk_context *context);

/* Moves the walk to the caller, if the result of @rule passes the checks that @source needs. */
bool apply_rule(struct user_walk *walk, const struct unwind_rule *rule, enum rule_source source);

enum step {
	STACK_ENDS,
	STEPPED,
	/* The code has a record on the kernel's chain, so user_caller ends, with no step. */
	SCANNING_ENDS,
	/* The table has no rule that holds. */
	NO_STEP,
};

enum step step_by_table(struct user_walk *walk);
/* Stores a run of frames into @chain. Returns false if the stack ends. */
bool follow_tables(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);
/* For a return address that has this @rule in its table: whether it can be one. */
bool is_described_call(struct user_walk *walk, unsigned long ip, struct table_rule rule);
/*
 * Moves the finder's kernel_fp past the records that lie between two stack pointers.
 * Returns whether there is one, and @fp, which the rule gave, is the next.
 */
bool pass_kernel_records(struct user_walk *walk, unsigned long from, unsigned long to,
			 unsigned long fp);
/* Around a call of duffzero, Go keeps a record just below sp, which leads to the frame's own. */
void pass_record_below_sp(struct user_walk *walk);

/* As follow_tables(), for a run of the JVM's frames. */
bool follow_java_frames(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);

/* By the first rule of another source that holds. */
enum step step_to_caller(struct user_walk *walk);
/* At a frame that has no caller, whatever its frame pointer holds. */
enum step end_coroutine(struct user_walk *walk);
/* Off the kernel's chain, @fp is a word from the stack, and even a read can harm a device. */
bool may_read_record(struct user_walk *walk, unsigned long fp, unsigned long sp);
/* As follow_tables(), for a run of frame records. */
bool follow_records(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);

/* Even a read can harm a device, so any page but that of sp must prove to be memory. */
static inline bool may_be_stack(unsigned long address, unsigned long sp)
{
	/* On arm64, Go keeps its frame record one word below sp. */
	return address + (HAS_LINK_REGISTER ? sizeof(long) : 0) >= sp &&
	       (!((address ^ (sp - 1)) & PAGE_MASK) || user_page_kind(address) >= PAGE_IS_DATA);
}

/* At the top of the stack, and in a function that a signal has interrupted. */
static inline void start_scanning(struct user_walk *walk)
{
	const unsigned int top = walk->stepper & BIT(FIXUP_USER_CALLER) ? MAX_SCANNED_FRAMES : 0;

	walk->finder.frames_to_scan = walk->finder.search ? UINT_MAX : top;
}

/* A table's rule starts from the true sp. */
static inline bool uses_tables(const struct user_walk *walk)
{
	return walk->finder.tables.is_on && !(HAS_LINK_REGISTER && walk->frame.sp_is_bound);
}

/* Whether a record at @fp is where a caller's would be: a little above @sp, and aligned. */
static inline bool is_near_record(unsigned long fp, unsigned long sp, unsigned int word_size)
{
	return !((fp - sp) & (-LARGEST_USER_FRAME | (word_size - 1)));
}

/* After a word at @address could not be read. Only a place near sp is surely on the stack. */
static inline void note_failed_read(struct user_walk *walk, unsigned long address)
{
	if (is_near_record(address, frame_sp(&walk->frame), walk->finder.word_size))
		walk->context->end = END_UNREADABLE_STACK;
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
