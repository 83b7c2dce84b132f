/* SPDX-License-Identifier: GPL-2.0-only */
/* The sources of rules for the frames of one user stack. */
#ifndef CALLCHAIN_FIX_FIND_RULE_H
#define CALLCHAIN_FIX_FIND_RULE_H

#include <callchain_fix/context.h>
#include <callchain_fix/runtimes.h>
#include <callchain_fix/scan.h>
#include <callchain_fix/table_finder.h>

/* user_caller scans this many frames at the top of a stack, and below each signal frame. */
#define MAX_SCANNED_FRAMES 10
/* Instructions decoded for one function and for one stack, by user_caller and by frameless. */
#define SCAN_BUDGET 512
#define STACK_SCAN_BUDGET 1024
#define SEARCH_BUDGET 3072
#define STACK_SEARCH_BUDGET 8192

#define NO_RECORD ULONG_MAX

struct path_search;
struct rule_cache;

/* In order of trust. They are asked about a frame for which its table has no rule that holds. */
enum rule_source {
	/* What is known of a runtime's frames. */
	SOURCE_RUNTIME,
	/* The function's code. */
	SOURCE_SCAN,
	/* The function has only just been entered, if the call that it returns to leads there. */
	SOURCE_CALL,
	/* The same, where the kernel's own walk assumes it. */
	SOURCE_KERNEL_GUESS,
	/* The frame record at the frame pointer. */
	SOURCE_RECORD,
	/* The kernel's next record, from which a rule has led away. */
	SOURCE_KERNEL_RECORD,
	NO_SOURCE,
	/* As an answer: a runtime shows that no other source may be asked. */
	OUTERMOST_FRAME
};

struct rule_finder {
	struct walk_context *context;
	/* NULL if this walk has interrupted another. */
	struct rule_cache *cache;
	/* Only under frameless. */
	struct path_search *search;
	u64 address_space;
	unsigned int word_size;
	unsigned int frames_to_scan, budget;
	/* The next record of the chain that the kernel's own walk follows, or NO_RECORD. */
	unsigned long kernel_fp;
	/* These two are about an interrupted frame. What a uprobe's breakpoint hides, or 0. */
	u32 hidden_instruction;
	bool kernel_assumes_entry;
	/* The size of the frame by its table's rule from sp, which has not held, or 0. */
	s32 refuted_size;
	struct table_finder tables;
	struct runtime_finder runtimes;
};

/* Asks @first and the sources after it, and returns the one that has answered. */
enum rule_source find_rule(struct rule_finder *finder, const struct unwind_frame *frame,
			   enum rule_source first, struct unwind_rule *rule);

/* Of a frame that ends @size bytes above sp. With @is_saved, its last words are a record. */
void sized_rule(struct unwind_rule *rule, s32 size, bool is_saved);
/* Of the record that lies @offset bytes from where @reg points. */
void record_rule(struct unwind_rule *rule, unsigned int reg, s32 offset, s32 word);
bool scan_frame_code(struct rule_finder *finder, const struct unwind_frame *frame,
		     struct unwind_rule *rule);

/* A place in user code, and all else that decides its rule. */
struct scan_site {
	unsigned long ip;
	u32 hidden_instruction;
	bool after_call, may_not_return, searched;
	/* sp modulo STACK_ALIGNMENT. */
	u8 sp_alignment;
};

/* The scan alone, through its cache, and within the budget and the allowance. */
bool scan_for_rule(struct rule_finder *finder, const struct scan_site *site,
		   struct unwind_rule *rule);

/* Whether the user's @ip lies in code that is no file's. */
bool is_generated_code(struct memory *memory, unsigned long ip);

static inline struct memory *memory_of(const struct rule_finder *finder)
{
	return &finder->context->scan->memory;
}

/* Like spend(), and also for the reads that have failed since the last call. */
static inline bool may_work(struct rule_finder *finder, unsigned int work)
{
	struct spending *spending = &finder->context->spending;
	struct memory *memory = memory_of(finder);

	if (memory->faults) {
		spending->free -= min(spending->free, memory->faults * FAULT_WORK);
		finder->budget -= min(finder->budget, memory->faults * FAULT_WORK);
		memory->faults = 0;
	}
	return spend(spending, work);
}

/* The same, for a loop that only the stack's budget bounds. */
static inline bool may_search(struct rule_finder *finder, unsigned int work)
{
	if (finder->budget < work) {
		finder->context->starved |= LACKS_SCAN;
		return false;
	}
	finder->budget -= work;
	return may_work(finder, work);
}

#endif
