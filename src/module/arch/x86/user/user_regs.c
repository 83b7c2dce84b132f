// SPDX-License-Identifier: GPL-2.0-only
/*
 * user_regs: in NMI the kernel samples a copy of the user's registers, and leaves out those that
 * its entry code once did not save. It saves them all now, so they are there once pushed.
 */
#include <linux/sched/task_stack.h>

#include <callchain_fix/arch.h>
#include <callchain_fix/context.h>
#include <callchain_fix/symbols.h>

static const u8 callee_saved[] = {
	offsetof(struct pt_regs, bx), offsetof(struct pt_regs, bp),
	offsetof(struct pt_regs, r12), offsetof(struct pt_regs, r13),
	offsetof(struct pt_regs, r14), offsetof(struct pt_regs, r15),
};

/* The address down to which the task's stack is filled. False on the stacks of the entry code. */
static bool filled_down_to(const struct pt_regs *interrupted, void **lowest)
{
	struct stack_info stack;

	if (static_call(call_get_stack_info)((void *)interrupted->sp, current, &stack, NULL))
		return false;
	/* The interrupt stack is entered only with all registers saved. */
	*lowest = stack.type == STACK_TYPE_IRQ ? task_pt_regs(current) : (void *)interrupted->sp;
	return stack.type == STACK_TYPE_IRQ || stack.type == STACK_TYPE_TASK;
}

void user_regs_complete(struct pt_regs *sampled, const struct pt_regs *interrupted,
			struct walk_context *context)
{
	void *live = task_pt_regs(current), *lowest;
	int i;

	if (!fixup_on(context, FIXUP_USER_REGS) || !sampled || sampled == live)
		return;
	if (!filled_down_to(interrupted, &lowest)) {
		fixup_gave_up(context, FIXUP_USER_REGS);
		return;
	}

	for (i = 0; i < ARRAY_SIZE(callee_saved); i++) {
		unsigned long *from = live + callee_saved[i];
		unsigned long *to = (void *)sampled + callee_saved[i];
		bool saved = (void *)from >= lowest;

		if (context->mode == MODE_REPAIR)
			*to = saved ? *from : -1;
		if (saved)
			fixup_repaired(context, FIXUP_USER_REGS);
		else
			fixup_gave_up(context, FIXUP_USER_REGS);
	}
}
