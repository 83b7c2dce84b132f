// SPDX-License-Identifier: GPL-2.0-only
/*
 * syscall_stack: older kernels give a BPF program at a syscalls:* tracepoint the user's registers,
 * which have no kernel stack. This finds the frame that newer kernels start from.
 */
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include <callchain_fix/kernel_walk.h>
#include <arch/machine.h>
#include <callchain_fix/symbols.h>

#define MAX_TRACER_FRAMES 16

bool syscall_stack_may_act(struct pt_regs *regs)
{
	return user_mode(regs) && in_task() && regs == task_pt_regs(current) &&
	       syscall_get_nr(current, regs) >= 0;
}

/* Newer kernels enter uprobe handlers by system calls too, so only these frames are proof. */
static bool in_syscall_tracer(unsigned long ip)
{
	return in_symbol(SYMBOL_SYSCALL_ENTER, ip) || in_symbol(SYMBOL_SYSCALL_EXIT, ip);
}

static bool find_tracer(struct pt_regs *start, struct walk_context *context)
{
	struct kernel_walk walk;
	int i;

	kernel_walk_begin(&walk, context);
	if (!unwinder_start_here(&walk.unwinder))
		return false;
	for (i = 0; i < MAX_TRACER_FRAMES; i++) {
		if (!kernel_walk_step(&walk)) {
			if (in_module_space(walk.previous_ip))
				fixup_gave_up(context, FIXUP_SYSCALL_STACK);
			return false;
		}
		if (in_syscall_tracer(walk.previous_ip)) {
			frame_as_trap(start, &walk.unwinder.frame);
			return true;
		}
	}
	return false;
}

bool syscall_stack_find(struct pt_regs *start, struct walk_context *context)
{
	bool found = fixup_on(context, FIXUP_SYSCALL_STACK) && find_tracer(start, context);

	/* The frames on the way are in no stack, so their repairs do not count. */
	context->repaired = found ? BIT(FIXUP_SYSCALL_STACK) : 0;
	context->gave_up &= BIT(FIXUP_SYSCALL_STACK);
	return found;
}
