// SPDX-License-Identifier: GPL-2.0-only
/*
 * The coroutines of glibc and of Boost.Context. A new one starts with a return address that no call
 * has left, and with a frame pointer from elsewhere. Neither has true unwind data for its switch.
 */
#include <arch/user_memory.h>
#include <callchain_fix/arch.h>
#include <callchain_fix/find_rule.h>

/* Where makecontext()'s function returns to: it drops the arguments, and finds the next context. */
#define LANDING_PAD "\xf3\x0f\x1e\xfa"
#define GLIBC_ROOT "\x48\x89\xdc\x48\x8b\x3c\x24"
#define GLIBC_ROOT_32 "\x8d\x24\x9c"
/* make_fcontext() pushes the address that follows its jump to the function. */
#define BOOST_JUMP "\xff\xe3"
#define BOOST_ROOT BOOST_JUMP "\x48\x31\xff\xe8"
/* jump_fcontext() swaps sp through rax and rdi, and swapcontext() pushes the new context's ip. */
#define BOOST_SWITCH "\x48\x89\xe0\x48\x89\xfc"
#define LOWER_SP "\x48\x8d\x64\x24"
#define GLIBC_SWITCH "\x48\x8b\x8a\xa8\x00\x00\x00\x51"
/* Where a ucontext_t has its sp, and after that its ip. */
#define CONTEXT_SP 0xa0

/* How far each piece of code reaches from its mark. REACH is that of Boost's second half. */
#define GLIBC_ROOT_SIZE 34
#define GLIBC_BEFORE_MARK 27
#define GLIBC_AFTER_MARK 40
#define BOOST_ROOT_SIZE 11
#define BOOST_FIRST_HALF 48
#define BOOST_PRELUDE 7
#define REACH 60

bool is_coroutine_root(struct memory *memory, unsigned long ip)
{
	unsigned long words[16 / sizeof(long)];
	const u8 *before = (const u8 *)words, *at = before + sizeof(BOOST_JUMP) - 1;

	if (!read_code(memory, ip - (at - before), words, ARRAY_SIZE(words)))
		return false;
	if (memory->word_size == sizeof(u32))
		return begins_with(at, GLIBC_ROOT_32);
	return begins_with(before, BOOST_ROOT) || begins_with(at, GLIBC_ROOT) ||
	       begins_with(at, LANDING_PAD GLIBC_ROOT);
}

/* Before its @mark, the switch has only lowered sp. */
static bool boost_switch_rule(const u8 *ip, const u8 *mark, struct unwind_rule *rule)
{
	const u8 *lowering;

	for (lowering = mark; lowering >= mark - BOOST_FIRST_HALF && lowering >= ip - REACH;
	     lowering--) {
		if (!begins_with(lowering, LOWER_SP))
			continue;
		if (ip < lowering - BOOST_PRELUDE)
			break;
		sized_rule(rule, sizeof(u64) - (ip > lowering ? (s8)lowering[4] : 0), false);
		return true;
	}
	return false;
}

enum runtime_answer coroutine_rule(struct memory *memory, const struct unwind_frame *frame,
				   struct unwind_rule *rule)
{
	unsigned long words[(2 * REACH + 8) / sizeof(long)];
	const u8 *ip = (const u8 *)words + REACH, *at;

	if (!read_code(memory, frame->ip - REACH, words, ARRAY_SIZE(words)))
		return NOT_A_RUNTIME;
	for (at = ip + REACH; at >= ip - REACH; at--) {
		const long past = ip - at;

		if (likely(*at != 0x48 && *at != 0xff))
			continue;
		if (past >= 0 && past < GLIBC_ROOT_SIZE && begins_with(at, GLIBC_ROOT))
			return RUNTIME_ENDS_STACK;
		if (!frame->interrupted)
			continue;
		if ((past >= -1 && past < BOOST_ROOT_SIZE && begins_with(at, BOOST_ROOT)) ||
		    (past >= -GLIBC_BEFORE_MARK && past <= GLIBC_AFTER_MARK &&
		     begins_with(at, GLIBC_SWITCH)))
			return RUNTIME_ENDS_STACK;
		if (!begins_with(at, BOOST_SWITCH))
			continue;
		if (past >= (long)sizeof(BOOST_SWITCH) - 1)
			return RUNTIME_ENDS_STACK;
		if (boost_switch_rule(ip, at, rule))
			return RUNTIME_HAS_RULE;
	}
	return NOT_A_RUNTIME;
}

bool has_swapped_context(struct memory *memory, const struct pt_regs *regs)
{
	const unsigned long place = regs->dx + CONTEXT_SP;
	unsigned long sp, ip;

	return user_page_kind(place) >= PAGE_IS_DATA &&
	       user_page_kind(place + 2 * sizeof(long) - 1) >= PAGE_IS_DATA &&
	       fetch_word(memory, place, &sp) && sp == regs->sp &&
	       fetch_word(memory, place + sizeof(long), &ip) && ip != regs->ip;
}
