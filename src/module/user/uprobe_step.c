// SPDX-License-Identifier: GPL-2.0-only
/* uprobe_step: while a thread runs in the [uprobes] page, names the place that it stands for. */
#include <callchain_fix/user_code.h>
#include <callchain_fix/user_walk.h>

/* The trampoline has the page's first slot. */
#define TRAMPOLINE_SIZE UPROBE_XOL_SLOT_BYTES
#define TRAMPOLINE_BUDGET 16

/* The trampoline is one trap, or code that saves some registers around a system call. */
static bool find_slot(struct user_walk *walk, unsigned long *slot)
{
	const struct user_frame *frame = &walk->frame;
	struct scan *scan = walk->tally->scan;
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

static bool leave_trampoline(struct user_walk *walk)
{
	struct user_frame *frame = &walk->frame;
	unsigned long slot, caller;

	if (!find_slot(walk, &slot))
		return false;
	/* Once the handlers have run, the record is gone and the address is back in the slot. */
	caller = return_slots_find(&walk->returns, slot);
	if (!caller && !(slot >= frame->sp && read_user_words(walk, &caller, slot, 1) &&
			 follows_user_call(caller)))
		return false;
	*frame = (struct user_frame){ .ip = caller, .sp = slot + walk->word_size, .fp = frame->fp };
	return true;
}

void uprobe_step_recover(struct user_walk *walk)
{
	const struct uprobe_state *uprobes = &walk->uprobes;
	struct user_frame *frame = &walk->frame;

	if (!fixup_on(walk->tally, FIXUP_UPROBE_STEP))
		return;

	/* A call that is stepped pushes an address in the slot, too. */
	if (uprobes->step_slot && frame->ip - uprobes->step_slot <= LONGEST_INSTRUCTION) {
		frame->ip += uprobes->stepped - uprobes->step_slot;
	} else if (!frame->interrupted || !uprobes->trampoline ||
		   frame->ip - uprobes->trampoline >= TRAMPOLINE_SIZE) {
		return;
	} else if (!leave_trampoline(walk)) {
		fixup_gave_up(walk->tally, FIXUP_UPROBE_STEP);
		return;
	}
	fixup_repaired(walk->tally, FIXUP_UPROBE_STEP);
}
