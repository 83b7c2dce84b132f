/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk of a user stack, and the questions that it puts to its fixups. */
#ifndef CALLCHAIN_FIX_USER_WALK_H
#define CALLCHAIN_FIX_USER_WALK_H

#include <linux/perf_event.h>

#include <callchain_fix/fixups.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/scan.h>
#include <callchain_fix/uprobe_state.h>

#define MAX_USER_WORDS 3
#define MAX_FRAMELESS 8
/* Instructions that user_caller decodes for one function, and for one stack. */
#define FUNCTION_BUDGET 512
#define STACK_BUDGET 1024
/* Most chains end with null or a small number. For user_caller, no record lies below this. */
#define LOWEST_RECORD PAGE_SIZE

struct user_frame {
	unsigned long ip;
	/*
	 * The word below is the slot that a return address @ip was read from. With a link register,
	 * it is exact only while user_caller has frames left, and else a lower bound.
	 */
	unsigned long sp;
	unsigned long fp;
	/* Stopped before the instruction at @ip; otherwise @ip is a return address. */
	bool interrupted;
	/* Known not to be a signal restorer. */
	bool no_signal;
	/* For frameless: the callee showed no way back; it had a frame record. */
	bool may_not_return, under_record;
};

struct user_walk {
	struct user_frame frame;
	unsigned int word_size;
	struct pt_regs *regs;
	struct walk_context *context;
	struct uprobe_state uprobes;
	struct return_slots returns;
	/* For scans: the frame's registers, and how many frames and instructions are left. */
	struct registers registers;
	unsigned int frames_left, budget;
	/* The frame pointer is no longer on the chain that the kernel follows. */
	bool own_fp;
	/* For signal_frames, where a frame does not tell: all restorers lie between these. */
	unsigned long first_restorer, last_restorer;
};

/* Returns false, with nothing stored, to leave the stack to the kernel. */
bool user_walk(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
	       struct walk_context *context);

bool read_user_words(const struct user_walk *walk, unsigned long *words, unsigned long address,
		     unsigned int count);

static inline unsigned long user_word(const struct user_walk *walk, unsigned long value)
{
	return walk->word_size == sizeof(long) ? value : (u32)value;
}

static __always_inline struct scan_cache *cache_of(const struct walk_context *context)
{
	return fixup_on(context, FIXUP_FAST_UNWIND) ? context->cache : NULL;
}

/* What fast_unwind_user() did. The last two are on behalf of user_caller, which must be on. */
#define FAST_WALKED BIT(0)
#define FAST_REPAIRED BIT(1)
#define FAST_GAVE_UP BIT(2)
#define FAST_USER_FIXUPS (BIT(FIXUP_FAST_UNWIND) | BIT(FIXUP_USER_CALLER))

static __always_inline bool allows_fast_user(unsigned long active)
{
	return (active & (FAST_USER_FIXUPS | BIT(FIXUP_FRAMELESS))) == FAST_USER_FIXUPS;
}

/* Takes a whole ordinary stack. Returns 0 with nothing stored for any other. */
unsigned int fast_unwind_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
			      struct scan_cache *cache);
/* Stores the next frame records, and moves the walk along. Returns false if the chain has ended. */
bool fast_unwind_callers(struct user_walk *walk, struct perf_callchain_entry_ctx *chain);

/* Whether @word, from @slot, follows a call or is a signal's restorer. */
bool is_user_return(struct user_walk *walk, unsigned long slot, unsigned long word);
bool holds_return_address(struct user_walk *walk, unsigned long slot, unsigned long *word);
bool fp_is_frame(struct user_walk *walk);
/* Where a breakpoint hides the code, the call that has just come here shows an entry. */
bool was_just_called(struct user_walk *walk, unsigned long *slot, unsigned long *caller);

void user_caller_begin(struct user_walk *walk);
/* The walk has come to a function that a signal interrupted. @walk->registers are its own. */
void user_caller_resume(struct user_walk *walk);
enum step user_caller_step(struct user_walk *walk);
/* The kernel would not read the record at the frame pointer. Is it one all the same? */
bool user_caller_vouches(struct user_walk *walk);

/* Whether the frame stands on the restorer at @start, whose code has @size bytes. */
static inline bool is_in_restorer(const struct user_frame *frame, unsigned long start,
				  unsigned int size)
{
	return start && frame->ip - start <= (frame->interrupted ? size : 0);
}

/* The flags of an action that has the frame's address as its restorer, or 0. */
unsigned long registered_restorer(const struct user_frame *frame, unsigned int size,
				  unsigned long *start);
void signal_frames_begin(struct user_walk *walk);
bool is_restorer(const struct user_walk *walk, const struct user_frame *frame);
enum step signal_frames_step(struct user_walk *walk);

/* Restores the pending uretprobes' slots in a copy of @size bytes of the stack at @from. */
void stack_dump_repair(void *copy, unsigned long from, unsigned long size,
		       struct walk_context *context);

#ifdef CONFIG_UPROBES
void uretprobe_begin(struct user_walk *walk);
/* Puts the caller in place of a trampoline. Returns false if the chain must end before it. */
bool uretprobe_recover(struct user_walk *walk);
/* Puts the program's own address in place of one in the [uprobes] page. */
void uprobe_step_recover(struct user_walk *walk);
/* The slot that the uretprobe trampoline returns through, for a frame that is running in it. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot);
/* The address that the word @address in @slot stands for, or 0. Changes and counts nothing. */
unsigned long unprobed_return(struct user_walk *walk, unsigned long slot, unsigned long address);
#else
static inline void uretprobe_begin(struct user_walk *walk)
{
}

static inline bool uretprobe_recover(struct user_walk *walk)
{
	return true;
}

static inline void uprobe_step_recover(struct user_walk *walk)
{
}

static inline unsigned long unprobed_return(struct user_walk *walk, unsigned long slot,
					    unsigned long address)
{
	return address;
}
#endif

#endif
