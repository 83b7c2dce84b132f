// SPDX-License-Identifier: GPL-2.0-only
/* Reads the current process's calls, and the instructions under its uprobes. */
#include <linux/sched/task_stack.h>
#include <linux/uprobes.h>

#include <arch/instruction.h>
#include <callchain_fix/machine.h>
#include <callchain_fix/user_code.h>
#include <callchain_fix/user_walk.h>

/* Of an entry of the PLT, with a landing pad and a check of the pointer. */
#define MAX_STUB_INSTRUCTIONS 6

static struct instruction instruction_before(unsigned long address)
{
	__le32 word = 0;

	if (!IS_ALIGNED(address, INSTRUCTION_SIZE) ||
	    !read_user(&word, address - INSTRUCTION_SIZE, sizeof(word)))
		word = 0;
	return decode_instruction(le32_to_cpu(word));
}

bool follows_user_call(unsigned long address)
{
	return instruction_before(address).op == OP_CALL;
}

bool return_at_entry(const struct registers *regs, const struct memory *memory,
		     unsigned long *slot, unsigned long *word)
{
	*slot = regs->value[GPR_SP] - sizeof(long);
	*word = regs->value[GPR_LINK];
	return regs->known & BIT(GPR_LINK);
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
	struct instruction insn = instruction_before(address);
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

#ifdef CONFIG_UPROBES
void uncover_breakpoint(struct memory *memory, unsigned long ip, const struct uprobe_state *uprobes)
{
	u8 original[INSTRUCTION_SIZE];
	bool known;

	if (fetch_instruction(memory, ip) != BRK64_OPCODE_UPROBES)
		return;

	if (uprobes->step_slot && ip == uprobes->stepped)
		known = read_user(original, uprobes->step_slot, sizeof(original));
	else
		known = uprobes->hit && ip == instruction_pointer(task_pt_regs(current)) &&
			!copy_from_kernel_nofault(original, &uprobes->hit->insn, sizeof(original));
	if (known)
		memcpy(memory->window + (ip - memory->start), original, sizeof(original));
}

/* The trampoline is one trap. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot)
{
	*slot = walk->frame.sp - sizeof(long);
	return true;
}
#endif
