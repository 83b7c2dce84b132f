// SPDX-License-Identifier: GPL-2.0-only
/* kretprobe: passes pending return hooks, and steps out of their trampolines. */
#include <linux/uaccess.h>

#include <arch/evidence.h>
#include <arch/probe_code.h>
#include <callchain_fix/return_hooks.h>

#define MAX_REPLAYED_FRAMES 6

/* Where the kernel's own search for a rethook fails, it gives 0. */
static bool is_hooked(const struct kernel_frame *frame, unsigned long slot)
{
	unsigned long word = frame->ip;

	if (!word && copy_from_kernel_nofault(&word, (void *)slot, sizeof(word)))
		return false;
	return is_return_hook(word);
}

/* A kretprobe takes the slot a little before it lists its record, which a register points to. */
static unsigned long unlisted_return(const struct kernel_frame *trap, unsigned long slot)
{
	unsigned long found = 0, address;
	struct registers regs;
	int reg;

	if (!trap->regs)
		return 0;
	frame_registers(&regs, trap);
	for (reg = 0; reg < GPR_COUNT; reg++) {
		address = CALLEE_SAVED & BIT(reg) ? recorded_return(regs.value[reg], slot) : 0;
		if (address && found && address != found)
			return 0;
		found = address ?: found;
	}
	return is_return_address(found) ? found : 0;
}

static unsigned long handled_return(struct kernel_walk *walk, unsigned long slot)
{
	unsigned long address = unlinked_return(walk->context, slot, slot);

	return address && is_return_address(address) ? address : 0;
}

bool kretprobe_recover(struct kernel_walk *walk, struct unwinder *unwinder)
{
	unsigned long caller, slot = unwinder->frame.sp - sizeof(long);

	if (!fixup_on(walk->context, FIXUP_KRETPROBE) || !is_hooked(&unwinder->frame, slot))
		return true;

	caller = hooked_return(walk->context, slot) ?: unlisted_return(&walk->last_trap, slot) ?:
		 handled_return(walk, slot);
	if (!caller) {
		fixup_gave_up(walk->context, FIXUP_KRETPROBE);
		return false;
	}
	unwinder_rename(unwinder, caller);
	fixup_repaired(walk->context, FIXUP_KRETPROBE);
	return true;
}

/*
 * A hook's record is gone a little before its handler returns the address to the trampoline.
 * Meanwhile that is only in a register, so follow the code from the last trap up to here.
 */
static bool replay(struct kernel_walk *walk, struct registers *regs)
{
	const struct kernel_frame *goal = &walk->unwinder.frame;
	struct kernel_frame frame = walk->last_trap;
	struct scan *scan = walk->context->scan;
	int i;

	if (!frame.regs)
		return false;
	frame_registers(regs, &frame);
	for (i = 0; i < MAX_REPLAYED_FRAMES && frame.sp < goal->sp; i++) {
		if (!scan_frame(walk->context, &frame, CODE_COMPILED, 0) ||
		    !evaluate(scan, scan->target, regs, &frame.ip))
			return false;
		scan_advance(scan, regs);
		if (!(regs->known & BIT(GPR_SP)))
			return false;
		frame = (struct kernel_frame){ .ip = frame.ip, .sp = regs->value[GPR_SP] };
	}
	return frame.sp == goal->sp && frame.ip == goal->ip;
}

static bool find_in_register(struct kernel_walk *walk, unsigned long *caller)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct registers regs;

	if (frame->regs || !replay(walk, &regs))
		frame_registers(&regs, frame);
	return scan_frame(walk->context, frame, CODE_STUB, 0) &&
	       evaluate(walk->context->scan, walk->context->scan->target, &regs, caller) &&
	       is_return_address(*caller);
}

static bool leave_trampoline(struct kernel_walk *walk, struct unwinder *caller)
{
	struct kernel_frame frame = {};
	unsigned long slot;

	if (!find_return(walk, CODE_STUB, &slot, &frame.fp))
		return false;
	frame.sp = slot + sizeof(long);
	frame.ip = hooked_return(walk->context, slot);
	if (!frame.ip && !find_in_register(walk, &frame.ip))
		frame.ip = handled_return(walk, slot);
	if (!frame.ip)
		return false;
	unwinder_move_to(caller, &frame);
	return true;
}

bool kretprobe_step(struct kernel_walk *walk)
{
	unsigned long ip = walk->unwinder.frame.ip;
	struct unwinder caller;

	if (!fixup_on(walk->context, FIXUP_KRETPROBE) || !in_return_hook(ip))
		return false;

	caller = walk->unwinder;
	if (!leave_trampoline(walk, &caller)) {
		fixup_gave_up(walk->context, FIXUP_KRETPROBE);
		return false;
	}
	if (!walk->unwinder.frame.interrupted)
		return take_step(walk, &caller, FIXUP_KRETPROBE);

	/* Not compared with the kernel's step, which warns at the end of return_to_handler. */
	fixup_repaired(walk->context, FIXUP_KRETPROBE);
	walk->unwinder = caller;
	return true;
}
