// SPDX-License-Identifier: GPL-2.0-only
/* uprobe_step: while a thread runs in the [uprobes] page, names the place that it stands for. */
#include <arch/machine.h>
#include <callchain_fix/user_walk.h>

/* The trampoline has the page's first slot. */
#define TRAMPOLINE_SIZE UPROBE_XOL_SLOT_BYTES

static bool leave_trampoline(struct user_walk *walk)
{
	struct memory *memory = memory_of(&walk->finder);
	struct unwind_frame *frame = &walk->frame;
	unsigned long slot, caller, target;

	if (!find_trampoline_slot(walk, &slot))
		return false;
	/* Once the handlers have run, the record is gone and the address is back in the slot. */
	caller = pending_return(&walk->returns, slot, frame_fp(frame));
	if (!caller && !(slot >= frame_sp(frame) && fetch_word(memory, slot, &caller) &&
			 is_call(call_before(memory, caller, &target))))
		return false;
	return_to_frame(frame, caller, slot + memory->word_size, frame_fp(frame));
	return true;
}

void uprobe_step_recover(struct user_walk *walk)
{
	const struct uprobe_state *uprobes = &walk->uprobes;
	struct unwind_frame *frame = &walk->frame;

	if (!fixup_on(walk->context, FIXUP_UPROBE_STEP))
		return;

	/* A call that is stepped pushes an address in the slot, too. */
	if (uprobes->step_slot && frame->ip - uprobes->step_slot <= LONGEST_INSTRUCTION) {
		frame->ip += uprobes->stepped - uprobes->step_slot;
	} else if (!frame->interrupted || !uprobes->trampoline ||
		   frame->ip - uprobes->trampoline >= TRAMPOLINE_SIZE) {
		return;
	} else if (!leave_trampoline(walk)) {
		fixup_gave_up(walk->context, FIXUP_UPROBE_STEP);
		return;
	}
	fixup_repaired(walk->context, FIXUP_UPROBE_STEP);
}
