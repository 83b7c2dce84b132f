// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe_frames, jit_frames and kernel_caller. Here they repair one fault in three kinds of code:
 * where a function has no frame record, its caller is in a register, and the kernel skips it.
 */
#include <arch/evidence.h>
#include <arch/machine.h>
#include <callchain_fix/return_hooks.h>

/* Older kernels begin with a second entry, which saves all registers. */
static bool in_ftrace_code(unsigned long ip)
{
	return between_symbols(SYMBOL_FTRACE_CALLER, SYMBOL_FTRACE_TAIL, ip) ||
	       between_symbols(SYMBOL_FTRACE_REGS_CALLER, SYMBOL_FTRACE_TAIL, ip);
}

static bool is_generated(unsigned long ip)
{
	return in_module_space(ip) && !static_call(call_module_of_text)(ip);
}

static bool asks(const struct kernel_walk *walk, enum fixup_id id)
{
	return fixup_on(walk->context, id) && walk->unwinder.frame.interrupted;
}

bool probe_frames_step(struct kernel_walk *walk)
{
	if (!asks(walk, FIXUP_PROBE_FRAMES) || !in_ftrace_code(walk->unwinder.frame.ip))
		return false;
	return step_by_code(walk, CODE_STUB, FIXUP_PROBE_FRAMES);
}

bool jit_frames_step(struct kernel_walk *walk)
{
	unsigned long ip = walk->unwinder.frame.ip;

	if (!asks(walk, FIXUP_JIT_FRAMES) || !is_generated(ip))
		return false;
	return step_by_code(walk, bpf_trampoline_at(ip) ? CODE_STUB : CODE_FRAMED,
			    FIXUP_JIT_FRAMES);
}

bool kernel_caller_step(struct kernel_walk *walk)
{
	unsigned long ip = walk->unwinder.frame.ip;

	if (!asks(walk, FIXUP_KERNEL_CALLER) || in_ftrace_code(ip) || is_generated(ip) ||
	    in_return_hook(ip))
		return false;
	return step_by_code(walk, CODE_FRAMED, FIXUP_KERNEL_CALLER);
}

void kernel_caller_enters(struct kernel_walk *walk, const unsigned long *record)
{
	if (!fixup_on(walk->context, FIXUP_KERNEL_CALLER))
		return;
	walk->unwinder.frame.at_entry = true;
	walk->unwinder.link = READ_ONCE_NOCHECK(record[1]);
	fixup_repaired(walk->context, FIXUP_KERNEL_CALLER);
}
