/* SPDX-License-Identifier: GPL-2.0-only */
/* A search of 64-bit user code for the most certain path to a return, or to an address. */
#ifndef CALLCHAIN_FIX_PATH_SEARCH_H
#define CALLCHAIN_FIX_PATH_SEARCH_H

#include <callchain_fix/memory.h>
#include <callchain_fix/rule.h>

#define PATH_BLOCKS 640
#define PATH_SEEN_BITS 11
#define PATH_COSTS 32
/* The bytes that are searched for a function's prologue. */
#define PROLOGUE_REACH 8192

/* Straight code at @start, which the instruction at @from leads to. Both count from the origin. */
struct block {
	s32 from, start;
	/* From the origin's sp, rounded down to the alignment. */
	s32 sp, call_sp;
	/* @next is the next in its queue, and later the next on the path. 0 is none. */
	u16 previous, next;
	u8 cost;
	bool sp_lost : 1;
	/* A loop has moved sp, so a scan that passes it once is wrong about sp. */
	bool sp_looped : 1;
	/* The last thing done to sp was to raise it. */
	bool sp_rose : 1;
	/* The last thing done to sp was a push. */
	bool pushed : 1;
	/* The stack still holds the arguments of a call that may not return. */
	bool has_arguments : 1;
	/* The path has passed calls, of which the highest was made at @call_sp. */
	bool called : 1;
	/* The block begins after an indirect jump, where a switch has one of its cases. */
	bool is_case : 1;
	/* This block or one before it on the path is such a case. */
	bool guessed : 1;
	/* The path is past a call that may not return, or past an indirect jump. */
	bool past_call : 1;
	/* The block is far from the origin, as a .cold part is. */
	bool in_cold_part : 1;
};

struct path_request {
	unsigned long origin;
	/* 0 for any way out of the function. */
	unsigned long goal;
	/* The first call or switch will do for @goal: there the frame is complete. */
	bool to_body;
	/* @origin follows a call; its callee has shown no way back. */
	bool after_call, may_not_return;
	/* sp at the origin, modulo the alignment. */
	u8 sp;
};

struct path_search {
	struct path_request request;
	/* The path that was found begins with block 1, and ends at the instruction at @end. */
	struct block blocks[PATH_BLOCKS];
	unsigned long end;
	/* The state of the path at @end. */
	struct block last;
	/* The function itself uses the frame pointer for something else. */
	bool fp_is_data;

	unsigned int block_count, rank;
	struct { u16 first, last; } queues[PATH_COSTS];
	u32 seen[1 << PATH_SEEN_BITS];
};

/* Set @search->request first. */
void path_search_begin(struct path_search *search, struct memory *memory);
/* Finds the next best path. Takes the instructions that it decodes off @budget. */
bool path_search_next(struct path_search *search, struct memory *memory, unsigned int *budget);

#endif
