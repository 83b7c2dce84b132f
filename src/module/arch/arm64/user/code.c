// SPDX-License-Identifier: GPL-2.0-only
/* Reads the current process's calls. */
#include <arch/instruction.h>
#include <callchain_fix/user_walk.h>

/* Of an entry of the PLT, with a landing pad and a check of the pointer. */
#define MAX_STUB_INSTRUCTIONS 6

enum call_kind call_before(struct memory *memory, unsigned long address, unsigned long *target)
{
	const u32 word = fetch_instruction(memory, address - INSTRUCTION_SIZE);
	const struct instruction insn = decode_instruction(word);

	if (insn.op != OP_CALL)
		return word ? NO_CALL : UNREADABLE_CALL;
	*target = address - INSTRUCTION_SIZE + insn.offset;
	return insn.reg == GPR_NONE ? DIRECT_CALL : INDIRECT_CALL;
}

/* Where the call or jump at @at goes. */
static unsigned long destination(const struct instruction *insn, unsigned long at,
				 const struct registers *regs)
{
	return insn->reg == GPR_NONE ? at + insn->offset : regs->value[insn->reg];
}

bool call_leads_to(unsigned long address, unsigned long ip, const struct registers *regs,
		   struct memory *memory)
{
	struct instruction insn =
		decode_instruction(fetch_instruction(memory, address - INSTRUCTION_SIZE));
	unsigned long at = destination(&insn, address - INSTRUCTION_SIZE, regs);
	int i;

	/* Just after a call, x30 is the pc. */
	if (insn.op != OP_CALL || address == ip)
		return false;
	for (i = 0; at != ip && i < MAX_STUB_INSTRUCTIONS; i++) {
		insn = decode_instruction(fetch_instruction(memory, at));
		if (insn.op == OP_JUMP)
			return destination(&insn, at, regs) == ip;
		/* A stub changes only its own two registers. */
		if (insn.op > OP_LOAD || insn.advance ||
		    (insn.clobbers | (u32)(BIT(insn.reg) | BIT(insn.second))) &
		    ~(BIT(GPR_16) | BIT(GPR_17)))
			return false;
		at += INSTRUCTION_SIZE;
	}
	return !i;
}

/* The breakpoint covers the whole instruction. */
u32 guess_hidden_instruction(const u8 *bytes, unsigned int size)
{
	return 0;
}

/* The trampoline is one trap. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot)
{
	*slot = frame_sp(&walk->frame) - sizeof(long);
	return true;
}
