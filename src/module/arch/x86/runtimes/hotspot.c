// SPDX-License-Identifier: GPL-2.0-only
/* The code that HotSpot generates for x86-64. */
#include <linux/string.h>

#include <callchain_fix/hotspot.h>

#define WORD 8
#define PROBE_SIZE 7
#define LARGEST_METHOD_FRAME (1 << 16)

#define END_OF_PROBE "\xfe\xff"
#define PUSH_FP "\x55"
#define SET_FP "\x48\x8b\xec"
#define SAVE_FP_NEAR "\x48\x89\x6c\x24"
#define SAVE_FP_FAR "\x48\x89\xac\x24"
#define POP_FP "\x5d"
/* cmp N(%r15),%rsp; ja: the poll for a safepoint, between the epilogue and the return. */
#define POLL "\x49\x3b\xa7"
#define POLL_SIZE 7
#define BRANCH_IF_ABOVE "\x0f\x87"
#define BRANCH_SIZE 6
#define RETURN "\xc3"
/* The interpreter loads its sp from the frame, and clears that word. Java 22 keeps an index. */
#define RESTORE_SP "\x48\x8b\x65\xf0\x48\xc7\x45\xf0"
#define RESTORE_SP_BY_INDEX "\x48\x8b\x4d\xf0\x48\x8d\x64\xcd\x00\x48\xc7\x45\xf0"
#define LOAD_METHOD "\x48\xbb"
#define LOAD_SIZE 10
#define JUMP 0xe9
#define TAKE_SP_FROM_THREAD "\x49\x8b\xa7"
#define CALL_RSI "\xff\xd6"
/* A handler pushes its own address: by a call and a subtraction, or through r10. */
#define PUSH_BY_CALL "\xe8\x00\x00\x00\x00\x48\x83\x2c\x24\x05\xe9"
#define LOAD_R10 "\x49\xba"
#define LOAD_R10_WITH_HERE "\x4c\x8d\x15\xf9\xff\xff\xff"
#define PUSH_R10_AND_JUMP "\x41\x52\xe9"

static u32 u32_at(const u8 *bytes)
{
	u32 number;

	memcpy(&number, bytes, sizeof(number));
	return number;
}

/* Moves @at past a subtraction from sp, if there is one, and returns its amount. */
static u32 pass_subtraction(const u8 **at)
{
	const u8 *bytes = *at;

	if (begins_with(bytes, "\x48\x83\xec")) {
		*at += 4;
		return (s8)bytes[3];
	}
	if (begins_with(bytes, "\x48\x81\xec")) {
		*at += 7;
		return u32_at(bytes + 3);
	}
	return 0;
}

static bool decode_prologue(const u8 *start, struct java_method *method)
{
	const u8 *at = start;

	/* A jump overwrites most of the probe once the method is invalid. */
	if ((u32_at(at) == STACK_PROBE || *at == JUMP) && at[PROBE_SIZE - 1] == 0xff)
		at += PROBE_SIZE;
	method->probes_stack = at > start;
	if (method->probes_stack && begins_with(at, PUSH_FP)) {
		method->lowered_at = ++at - start;
		method->saved_at = method->lowered_at;
		method->first_size = 2 * WORD;
		if (begins_with(at, SET_FP))
			at += sizeof(SET_FP) - 1;
		method->size = 2 * WORD + pass_subtraction(&at);
	} else {
		method->size = WORD + pass_subtraction(&at);
		method->first_size = method->size;
		method->lowered_at = at - start;
		if (begins_with(at, SAVE_FP_NEAR) && at[4] == method->size - 2 * WORD)
			at += 5;
		else if (begins_with(at, SAVE_FP_FAR) && u32_at(at + 4) == method->size - 2 * WORD)
			at += 8;
		else
			return false;
		method->saved_at = at - start;
	}
	method->body_at = at - start;
	return method->size - 1 < LARGEST_METHOD_FRAME && !(method->size % STACK_ALIGNMENT);
}

enum prologue read_java_prologue(struct memory *memory, unsigned long entry,
				 struct java_method *method)
{
	unsigned long words[5];
	const u8 *start = (const u8 *)&words[1], *push;

	if (!read_code(memory, entry - WORD, words, ARRAY_SIZE(words)))
		return OTHER_PROLOGUE;
	method->entry = entry;
	if (decode_prologue(start, method))
		return KNOWN_PROLOGUE;
	for (push = start; push < start + METHOD_ALIGNMENT; push++)
		if (begins_with(push, PUSH_FP) && begins_with(push - 2, END_OF_PROBE))
			return OTHER_PROLOGUE;
	return NO_PROLOGUE;
}

static bool is_own_stub(struct memory *memory, unsigned long start)
{
	unsigned long words[2];
	const u8 *at = (const u8 *)words;

	return read_code(memory, start, words, ARRAY_SIZE(words)) && begins_with(at, LOAD_METHOD) &&
	       at[LOAD_SIZE] == JUMP;
}

enum java_place java_place_of(struct memory *memory, const struct unwind_frame *frame)
{
	unsigned long words[2];
	const u8 *at = (const u8 *)words;
	bool pops;

	if (!read_code(memory, frame->ip, words, ARRAY_SIZE(words)))
		return IN_UNKNOWN_PLACE;
	pops = begins_with(at, POP_FP);
	at += pops;
	if (begins_with(at, POLL))
		at += POLL_SIZE;
	if (begins_with(at, BRANCH_IF_ABOVE))
		at += BRANCH_SIZE;
	/* In a method's body sp is aligned, as it is before the last pop. */
	if (frame_sp(frame) % STACK_ALIGNMENT) {
		if (!pops && begins_with(at, RETURN))
			return IN_NO_FRAME;
		return is_own_stub(memory, frame->ip - (*(u8 *)words == JUMP ? LOAD_SIZE : 0)) ?
		       IN_OWN_STUB : IN_UNKNOWN_PLACE;
	}
	if (!pops)
		return IN_BODY;
	return begins_with(at, RETURN) ? IN_FRAME_OF_RECORD_ONLY : IN_UNKNOWN_PLACE;
}

bool is_interpreter_return(struct memory *memory, unsigned long ip)
{
	unsigned long words[2];

	return read_code(memory, ip, words, ARRAY_SIZE(words)) &&
	       (begins_with(words, RESTORE_SP) || begins_with(words, RESTORE_SP_BY_INDEX));
}

bool is_call_stub_return(struct memory *memory, unsigned long ip)
{
	unsigned long word;

	return read_code(memory, ip - 2, &word, 1) && begins_with(&word, CALL_RSI);
}

bool is_return_barrier(struct memory *memory, unsigned long ip)
{
	unsigned long word;

	return read_code(memory, ip, &word, 1) && begins_with(&word, TAKE_SP_FROM_THREAD);
}

bool is_deoptimisation_handler(struct memory *memory, unsigned long ip)
{
	unsigned long words[2];
	const u8 *at = (const u8 *)words;

	if (!read_code(memory, ip, words, ARRAY_SIZE(words)))
		return false;
	return begins_with(at, PUSH_BY_CALL) ||
	       begins_with(at, LOAD_R10_WITH_HERE PUSH_R10_AND_JUMP) ||
	       (begins_with(at, LOAD_R10) && !memcmp(at + 2, &ip, WORD) &&
		begins_with(at + 2 + WORD, PUSH_R10_AND_JUMP));
}
