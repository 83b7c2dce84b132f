// SPDX-License-Identifier: GPL-2.0-only
/*
 * stack_dump: gives the copy of the stack in a perf sample the return addresses that uretprobes
 * have taken. perf copies a page of its buffer at a time, so a slot can be split between copies.
 */
#include <linux/sched/task_stack.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

static void repair_slot(u8 *copy, unsigned long from, unsigned long size, unsigned long slot,
			unsigned long address, unsigned int word_size)
{
	unsigned int i;

	for (i = 0; i < word_size; i++)
		if (slot + i - from < size)
			copy[slot + i - from] = address >> i * BITS_PER_BYTE;
}

void stack_dump_repair(void *copy, unsigned long from, unsigned long size,
		       struct walk_context *context)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned int word_size = user_word_size(regs);
	struct uprobe_state uprobes;
	struct return_slots *returns;
	unsigned long slot, address;

	if (!fixup_on(context, FIXUP_STACK_DUMP) || !uprobe_state_read(&uprobes) ||
	    !uprobes.instances)
		return;
	returns = &context->user->returns;
	if (!spend(&context->spending, PENDING_RETURN_WORK * uprobes.depth))
		uprobes.instances = NULL;
	return_slots_open(returns, uprobes.instances, uprobes.depth, instruction_pointer(regs));
	if (!word_size || !uprobes.trampoline || (uprobes.depth && !returns->end)) {
		fixup_gave_up(context, FIXUP_STACK_DUMP);
		return;
	}

	for (slot = from - word_size + 1; (address = return_slots_next(returns, &slot)) &&
	     slot < from + size; slot++) {
		unsigned long word = 0;

		/* After longjmp a record's slot may hold anything. */
		if (!read_user(&word, slot, word_size) || word != uprobes.trampoline)
			continue;
		if (context->mode == MODE_REPAIR)
			repair_slot(copy, from, size, slot, address, word_size);
		fixup_repaired(context, FIXUP_STACK_DUMP);
	}
}
