// SPDX-License-Identifier: GPL-2.0-only
/*
 * The coroutines of glibc and of Boost.Context. A new one starts with a return address that no call
 * has left. Boost's switch has no unwind data.
 */
#include <linux/kernel.h>

#include <arch/instruction.h>
#include <callchain_fix/find_rule.h>

/* Where makecontext()'s function returns to: it goes on with the next context, if there is one. */
#define LANDING_PAD 0xd503245f		/* bti c */
#define TAKE_NEXT_CONTEXT 0xaa1303e0	/* mov x0, x19 */
#define BRANCH_IF_X0 0xb5000000		/* cbnz x0 */
#define BRANCH_DISTANCE_BITS 0x00ffffe0
/* What follows make_fcontext(): an exit with status 0. */
#define RETURN 0xd65f03c0
#define CLEAR_X0 0xd2800000
/* jump_fcontext() swaps sp through x4 and x0. */
#define KEEP_SP 0x910003e4
#define TAKE_SP 0x9100001f
/* Its instructions before and after that. */
#define FIRST_HALF 13
#define SECOND_HALF 14

bool is_coroutine_root(struct memory *memory, unsigned long ip)
{
	u32 around[4] __aligned(sizeof(long));
	const u32 *code = around + 1;

	if (!read_code(memory, ip - INSTRUCTION_SIZE, (unsigned long *)around,
		       sizeof(around) / sizeof(long)))
		return false;
	if (around[0] == RETURN && code[0] == CLEAR_X0)
		return decode_instruction(code[1]).op == OP_CALL;
	code += *code == A64_NOP || *code == LANDING_PAD;
	return code[0] == TAKE_NEXT_CONTEXT && (code[1] & ~BRANCH_DISTANCE_BITS) == BRANCH_IF_X0 &&
	       decode_instruction(around[0]).op != OP_CALL;
}

/* Before it takes the other context's sp, the switch has only lowered its own. */
enum runtime_answer coroutine_rule(struct memory *memory, const struct unwind_frame *frame,
				   struct unwind_rule *rule)
{
	u32 around[2 * (SECOND_HALF + 1)] __aligned(sizeof(long));
	const u32 *ip = around + ARRAY_SIZE(around) / 2, *at;
	struct instruction first;

	if (!frame->interrupted ||
	    !read_code(memory, frame->ip - sizeof(around) / 2, (unsigned long *)around,
		       sizeof(around) / sizeof(long)))
		return NOT_A_RUNTIME;
	for (at = ip + FIRST_HALF; at >= ip - SECOND_HALF; at--)
		if (at[0] == TAKE_SP && at[-1] == KEEP_SP)
			break;
	if (at < ip)
		return at < ip - SECOND_HALF ? NOT_A_RUNTIME : RUNTIME_ENDS_STACK;
	first = decode_instruction(at[-FIRST_HALF]);
	if (first.op != OP_MOVE || first.reg != GPR_SP || first.base != GPR_SP)
		return NOT_A_RUNTIME;
	sized_rule(rule, ip == at - FIRST_HALF ? 0 : -first.offset, false);
	return RUNTIME_HAS_RULE;
}
