// SPDX-License-Identifier: GPL-2.0-only
/* Reads the current process's calls, and the code of its uretprobe trampoline. */
#include <arch/code.h>
#include <arch/instruction.h>
#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

#define SHORTEST_CALL 2
/* From a call to its function: a landing pad and a jump for the PLT, and as many for a thunk. */
#define MAX_STUB_INSTRUCTIONS 4
#define ENDBR_TAIL "\x0f\x1e"
#define ENDBR_SIZE 4
#define ENDBR_FIRST_BYTE 0xf3
#define TRAMPOLINE_BUDGET 16

/* A function can begin a page whose predecessor is absent. Then the bytes there read as 0. */
static __always_inline bool read_before(struct memory *memory, u64 *before, unsigned long address)
{
	const unsigned int in_page = offset_in_page(address - 1) + 1;
	unsigned long start = address - CODE_BEFORE;

	if (!is_user_code(memory, address - 1))
		return false;
	if (unlikely(in_page < CODE_BEFORE) && user_page_kind(start) != PAGE_IS_CODE)
		start = address - in_page;
	if (!read_user_longs((unsigned long *)before, start, CODE_BEFORE / sizeof(long))) {
		memory->faults++;
		return false;
	}
	*before <<= BITS_PER_BYTE * (start + CODE_BEFORE - address);
	return true;
}

enum call_kind call_before(struct memory *memory, unsigned long address, unsigned long *target)
{
	u64 before;

	if (!read_before(memory, &before, address))
		return UNREADABLE_CALL;
	if (((u8 *)&before)[CODE_BEFORE - CALL_INSN_SIZE] != CALL_INSN_OPCODE)
		return ends_with_call((u8 *)&before) ? INDIRECT_CALL : NO_CALL;
	*target = address + (s32)(before >> 32);
	return DIRECT_CALL;
}

/* Where a call or jump that ends at @end goes, or 0. sp is @regs' plus @popped. */
static unsigned long destination(const struct operand *operand, unsigned long end,
				 const struct registers *regs, unsigned int popped,
				 struct memory *memory)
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
	if (operand->kind == OPERAND_SUM)
		return sum;
	/* The registers may have changed since the call, and the bytes may be no call at all. */
	return user_page_kind(sum) >= PAGE_IS_DATA && fetch_word(memory, sum, &sum) ? sum : 0;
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

bool call_leads_to(unsigned long address, unsigned long ip, const struct registers *regs,
		   struct memory *memory)
{
	struct instruction insn;
	u64 before;
	int size;

	if (!read_before(memory, &before, address))
		return false;
	/* Backwards the bytes can be read in several ways, but only the true one leads here. */
	for (size = SHORTEST_CALL; size <= CODE_BEFORE; size++)
		if (decode_instruction(&insn, (u8 *)&before + CODE_BEFORE - size, size,
				       memory->word_size) &&
		    insn.op == OP_CALL && insn.length == size &&
		    jumps_to(destination(&insn.operand, address, regs, memory->word_size, memory),
			     ip, regs, memory))
			return true;
	return false;
}

u32 guess_hidden_instruction(const u8 *bytes, unsigned int size)
{
	return size >= ENDBR_SIZE && !memcmp(bytes + 1, ENDBR_TAIL, 2) && (bytes[3] | 1) == 0xfb ?
	       ENDBR_FIRST_BYTE : 0;
}

#ifdef CONFIG_UPROBES
/* The trampoline is one trap, or code that saves some registers around a system call. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot)
{
	const struct unwind_frame *frame = &walk->frame;
	struct scan *scan = walk->context->scan;

	*slot = frame_sp(frame) - walk->finder.word_size;
	if (frame->ip == walk->uprobes.trampoline)
		return true;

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
	return scan_code_within(scan, &walk->context->spending) &&
	       evaluate(scan, scan->slot, &frame->regs, slot);
}
#endif
