// SPDX-License-Identifier: GPL-2.0-only
/* Reads the current process's calls, and the instructions under its uprobes. */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include <arch/instruction.h>
#include <callchain_fix/machine.h>
#include <callchain_fix/user_code.h>
#include <callchain_fix/user_walk.h>

#define SHORTEST_CALL 2
/* From a call to its function: a landing pad and a jump for the PLT, and as many for a thunk. */
#define MAX_STUB_INSTRUCTIONS 4
#define ENDBR_TAIL "\x0f\x1e"
#define ENDBR_SIZE 4
#define ENDBR_FIRST_BYTE 0xf3
#define TRAMPOLINE_BUDGET 16

/* A function can begin a page whose predecessor is absent. */
static bool read_before(u8 *before, unsigned long address)
{
	unsigned int in_page = offset_in_page(address);

	if (read_user(before, address - CODE_BEFORE, CODE_BEFORE))
		return true;
	memset(before, 0, CODE_BEFORE);
	return in_page < CODE_BEFORE &&
	       read_user(before + CODE_BEFORE - in_page, address - in_page, in_page);
}

bool follows_user_call(unsigned long address)
{
	u8 before[CODE_BEFORE];

	return read_before(before, address) && ends_with_call(before);
}

/* Where a call or jump that ends at @end goes, or 0. sp is @regs' plus @popped. */
static unsigned long destination(const struct operand *operand, unsigned long end,
				 const struct registers *regs, unsigned int popped,
				 const struct memory *memory)
{
	unsigned long sum = operand->displacement;

	if (operand->kind == OPERAND_UNKNOWN ||
	    ((BIT(operand->base) | BIT(operand->index)) & ALL_REGISTERS & ~regs->known))
		return 0;
	if (operand->base == GPR_IP)
		sum += end;
	else if (operand->base != GPR_NONE)
		sum += regs->value[operand->base] + (operand->base == GPR_SP ? popped : 0);
	if (operand->index != GPR_NONE)
		sum += regs->value[operand->index] << operand->scale;
	if (memory->word_size != sizeof(long))
		sum = (u32)sum;
	return operand->kind == OPERAND_SUM || fetch_word(memory, sum, &sum) ? sum : 0;
}

static bool jumps_to(unsigned long at, unsigned long ip, const struct registers *regs,
		     struct memory *memory)
{
	struct instruction insn;
	unsigned int size;
	const u8 *bytes;
	int i;

	for (i = 0; at && at != ip && i < MAX_STUB_INSTRUCTIONS; i++) {
		size = fetch_code(memory, at, &bytes);
		if (!decode_instruction(&insn, bytes, size, memory->word_size))
			return false;
		at += insn.length;
		if (insn.op == OP_JUMP)
			at = destination(&insn.operand, at, regs, 0, memory);
		else if (insn.length != ENDBR_SIZE || memcmp(bytes + 1, ENDBR_TAIL, 2))
			return false;
	}
	return at && at == ip;
}

bool return_at_entry(const struct registers *regs, const struct memory *memory,
		     unsigned long *slot, unsigned long *word)
{
	*slot = regs->value[GPR_SP];
	return fetch_word(memory, *slot, word);
}

bool call_leads_to(unsigned long address, unsigned long ip, const struct registers *regs,
		   struct memory *memory)
{
	struct instruction insn;
	u8 before[CODE_BEFORE];
	int size;

	if (!read_before(before, address))
		return false;
	/* Backwards the bytes can be read in several ways, but only the true one leads here. */
	for (size = SHORTEST_CALL; size <= CODE_BEFORE; size++)
		if (decode_instruction(&insn, before + CODE_BEFORE - size, size,
				       memory->word_size) &&
		    insn.op == OP_CALL && insn.length == size &&
		    jumps_to(destination(&insn.operand, address, regs, memory->word_size, memory),
			     ip, regs, memory))
			return true;
	return false;
}

/* Only the first byte is taken from the kernel's copies, because it rewrites their operands. */
void uncover_breakpoint(struct memory *memory, unsigned long ip, const struct uprobe_state *uprobes)
{
	u8 original, *window = memory->window;
	const u8 *bytes;
	bool known;

	if (fetch_code(memory, ip, &bytes) < LONGEST_INSTRUCTION || window[0] != UPROBE_SWBP_INSN)
		return;

	if (uprobes->step_slot && ip == uprobes->stepped)
		known = read_user(&original, uprobes->step_slot, sizeof(original));
	else
		known = uprobes->hit && ip == instruction_pointer(task_pt_regs(current)) &&
			!copy_from_kernel_nofault(&original, uprobes->hit->insn, sizeof(original));

	if (!known && (memcmp(window + 1, ENDBR_TAIL, 2) || (window[3] | 1) != 0xfb))
		return;
	memory->uncovered = ip;
	memory->original = known ? original : ENDBR_FIRST_BYTE;
	window[0] = memory->original;
	/* Nothing that rests on this byte can be kept. */
	memory->evidence = (struct evidence){};
}

/* The trampoline is one trap, or code that saves some registers around a system call. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot)
{
	const struct user_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;
	struct registers regs = { { [GPR_SP] = frame->sp }, BIT(GPR_SP) };

	*slot = frame->sp - walk->word_size;
	if (frame->ip == walk->uprobes.trampoline)
		return true;

	memory_open(&scan->memory, walk->word_size, 0);
	if (frame->ip == walk->uprobes.trampoline + UPROBE_SWBP_INSN_SIZE) {
		const u8 *first;

		if (!fetch_code(&scan->memory, walk->uprobes.trampoline, &first))
			return false;
		if (*first == UPROBE_SWBP_INSN)
			return true;
	}
	scan->request = (struct scan_request){
		.ip = frame->ip, .tracked = BIT(GPR_SP), .budget = TRAMPOLINE_BUDGET,
	};
	return scan_code(scan) && evaluate(scan, scan->slot, &regs, slot);
}
