// SPDX-License-Identifier: GPL-2.0-only
/*
 * LuaJIT's traces have no frames of their own. They run in the interpreter's, with sp lowered by an
 * amount that no path through their code gives back, as does the handler of their exits.
 */
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

#define WORD 8
/* The interpreter's frame, with the return address, and where it keeps the running Lua state. */
#define VM_FRAME_SIZE 80
#define STATE_OFFSET 16
/* A trace has 256 slots of 4 bytes for spills, and an exit saves 32 registers below them. */
#define LARGEST_GAP 1344
/* In a process that has not shown LuaJIT's code. */
#define FIRST_GAP 128
#define STATE_WORDS 12
#define FLAG_BITS 3UL
#define CANDIDATE_WORK 2

/* A frame names a state, and only while it is that state's innermost does the state name it. */
static bool is_live_frame(struct memory *memory, unsigned long frame, unsigned long state)
{
	unsigned long words[STATE_WORDS];
	int i;

	if (user_page_kind(state) < PAGE_IS_DATA ||
	    (offset_in_page(state) > PAGE_SIZE - sizeof(words) &&
	     user_page_kind(state + sizeof(words)) < PAGE_IS_DATA) ||
	    !fetch_user_longs(memory, state, words, STATE_WORDS))
		return false;
	for (i = 0; i < STATE_WORDS; i++)
		if ((words[i] & ~FLAG_BITS) == frame)
			return true;
	return false;
}

static bool follows_call(struct memory *memory, unsigned long address)
{
	unsigned long target;

	return is_code_address(address, WORD) && is_call(call_before(memory, address, &target));
}

bool luajit_rule(struct rule_finder *finder, const struct unwind_frame *frame,
		 struct unwind_rule *rule)
{
	const bool is_known = has_shown(&finder->runtimes, RUNTIME_LUAJIT);
	const unsigned long sp = frame_sp(frame), last = sp + (is_known ? LARGEST_GAP : FIRST_GAP);
	struct memory *memory = memory_of(finder);
	unsigned long at, state, word;

	if (finder->refuted_size != VM_FRAME_SIZE && !is_generated_code(memory, frame->ip))
		return false;
	/* The interpreter's unwind data also covers helpers that traces call. */
	if (sp % STACK_ALIGNMENT && fetch_word(memory, sp, &word) && follows_call(memory, word))
		return false;

	for (at = round_up(sp, STACK_ALIGNMENT); at <= last; at += STACK_ALIGNMENT) {
		const unsigned long location = at + VM_FRAME_SIZE - WORD;

		if (!may_search(finder, 1) || !may_be_stack(location, sp) ||
		    !fetch_word(memory, location, &word) ||
		    !fetch_word(memory, at + STATE_OFFSET, &state))
			break;
		if (state % WORD || !is_code_address(state, WORD) || !is_code_address(word, WORD))
			continue;
		if (!may_search(finder, CANDIDATE_WORK))
			break;
		if (follows_call(memory, word) && is_live_frame(memory, at, state)) {
			record_rule(rule, GPR_SP, location - WORD - sp, WORD);
			return true;
		}
	}
	return false;
}
