/* SPDX-License-Identifier: GPL-2.0-only */
/* A search of 64-bit user code for the most certain route to a return, or to an address. */
#ifndef CALLCHAIN_FIX_X86_ROUTE_H
#define CALLCHAIN_FIX_X86_ROUTE_H

#include <callchain_fix/memory.h>

#define ROUTE_LEGS 640
#define ROUTE_SEEN_BITS 11
#define ROUTE_DOUBTS 32

/* At a call, the ABI wants sp to be a multiple of this. */
#define STACK_ALIGNMENT 16

/* Straight code at @start, which the instruction at @from leads to. Both count from the origin. */
struct leg {
	s32 from, start;
	/* From the origin's sp, rounded down to the alignment. */
	s32 sp, call_sp;
	/* @next is the next in its queue, and later the next on the route. 0 is none. */
	u16 previous, next;
	u8 doubt;
	bool sp_lost : 1;
	/* A loop has moved sp, so a scan that passes it once is wrong about sp. */
	bool sp_looped : 1;
	/* The last thing done to sp was to raise it. */
	bool sp_rose : 1;
	/* It was a push. */
	bool pushed : 1;
	/* The stack still holds those of a call that has not shown that it returns. */
	bool has_arguments : 1;
	/* It has passed a call, of which the highest was made at @call_sp. */
	bool called : 1;
	/* It begins after an indirect jump, where a switch has one of its cases. */
	bool is_case : 1;
	/* So does a leg before it. */
	bool guessed : 1;
	/* It may have run off the end of a part of its function that is kept apart. */
	bool adrift : 1;
	/* It is far from the origin. */
	bool apart : 1;
};

struct route_request {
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

struct route {
	struct route_request request;
	/* The route that was found begins with leg 1, and ends at the instruction at @end. */
	struct leg legs[ROUTE_LEGS];
	unsigned long end;
	/* How things stand there. */
	struct leg last;
	/* The function itself uses the frame pointer for something else. */
	bool fp_is_data;

	unsigned int leg_count, rank;
	struct { u16 first, last; } queues[ROUTE_DOUBTS];
	u32 seen[1 << ROUTE_SEEN_BITS];
};

/* Set @route->request first. */
void route_begin(struct route *route, struct memory *memory);
/* Finds the next best route. Takes the instructions that it decodes off @budget. */
bool route_next(struct route *route, struct memory *memory, unsigned int *budget);

#endif
