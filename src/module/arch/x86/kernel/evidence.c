// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel fixups share: finding a frame's caller by its code, and checking the find. */
#include <linux/kprobes.h>

#include <arch/evidence.h>
#include <arch/machine.h>
#include <arch/probe_code.h>

#define KERNEL_SCAN_BUDGET 192

bool follows_call(unsigned long ip)
{
	struct code_window code;

	return read_kernel_code(&code, ip) && ends_with_call(code.bytes);
}

bool is_code(unsigned long address)
{
	return is_known_text(address) || (in_module_space(address) && is_executable(address));
}

bool is_return_address(unsigned long ip)
{
	return is_code(ip) && follows_call(ip);
}

bool scan_frame(struct walk_context *context, const struct kernel_frame *frame, enum code_kind kind,
		unsigned long until)
{
	const struct kprobe *probe = frame->interrupted ? kprobe_trapped_at(frame->ip) : NULL;
	struct scan *scan = context->scan;

	scan->request = (struct scan_request){
		.ip = probe ? (unsigned long)probe->addr : frame->ip,
		.until = until,
		.kind = kind,
		.tracked = ALL_REGISTERS,
		.budget = KERNEL_SCAN_BUDGET,
	};
	memory_open(&scan->memory, sizeof(long), frame->sp - sizeof(long));
	scan->memory.in_stub = kind == CODE_STUB;
	return scan_code_within(scan, &context->spending);
}

bool find_return(struct kernel_walk *walk, enum code_kind kind, unsigned long *slot,
		 unsigned long *fp)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct scan *scan = walk->context->scan;
	struct registers regs;

	frame_registers(&regs, frame);
	return scan_frame(walk->context, frame, kind, 0) &&
	       evaluate(scan, scan->slot, &regs, slot) &&
	       evaluate(scan, scan->state.regs[GPR_FP], &regs, fp);
}

bool return_from(struct kernel_walk *walk, struct unwinder *unwinder, unsigned long slot)
{
	return unwinder_return_from(unwinder, slot) && kretprobe_recover(walk, unwinder) &&
	       is_return_address(unwinder->frame.ip);
}

bool take_step(struct kernel_walk *walk, const struct unwinder *caller, enum fixup_id id)
{
	const struct kernel_frame *stock = &walk->unwinder.frame;

	if (!unwinder_step(&walk->unwinder) || stock->ip != caller->frame.ip ||
	    stock->fp != caller->frame.fp)
		fixup_repaired(walk->context, id);
	walk->unwinder = *caller;
	return true;
}
