// SPDX-License-Identifier: GPL-2.0-only
/*
 * fast_unwind, for the kernel: knows the code about which no fixup has a question, and when the
 * tracer's own frames need not be unwound. It keeps nothing about code that can be freed.
 */
#include <linux/bpf.h>

#include <arch/evidence.h>
#include <arch/machine.h>
#include <arch/probe_code.h>
#include <callchain_fix/return_hooks.h>

/* Without one of these the tracer's frames can end a walk, so skipping them would change it. */
#define TRACER_FIXUPS ((IS_ENABLED(CONFIG_BPF_JIT) ? BIT(FIXUP_JIT_FRAMES) : 0) | \
		  BIT(FIXUP_KRETPROBE) | BIT(FIXUP_PROBE_FRAMES))

struct text_range plain_text __ro_after_init;

bool is_other_plain_text(unsigned long ip)
{
	if (in_module_space(ip))
		return symbol_addresses[SYMBOL_MODULE_OF_TEXT] &&
		       static_call(call_module_of_text)(ip);
	return between_symbols(SYMBOL_TEXT_START, SYMBOL_TEXT_END, ip) && !in_thunk(ip) &&
	       !in_ftrace_code(ip) && !is_return_hook(ip) && !in_return_hook(ip);
}

void __init fast_unwind_init(void)
{
	/* The edges of all that is_other_plain_text() rules out. */
	static const enum symbol_id edges[] __initconst = {
		SYMBOL_KRETPROBE_TRAMPOLINE, SYMBOL_GRAPH_TRAMPOLINE, SYMBOL_FTRACE_CALLER,
		SYMBOL_FTRACE_TAIL, SYMBOL_THUNKS_START, SYMBOL_THUNKS_END,
		SYMBOL_STATIC_CALLS_START, SYMBOL_STATIC_CALLS_END, SYMBOL_SRSO_RETURN,
		SYMBOL_SRSO_THUNK, SYMBOL_SRSO_UNTRAIN,
	};
	unsigned long start = symbol_addresses[SYMBOL_TEXT_START];
	unsigned long end = symbol_addresses[SYMBOL_TEXT_END];
	int i;

	for (i = 0; i < ARRAY_SIZE(edges); i++) {
		unsigned long edge = symbol_addresses[edges[i]];

		if (edge < start || edge >= end)
			continue;
		if (edge - start > end - edge)
			end = edge;
		else
			start = edge + symbol_sizes[edges[i]] + 1;
	}
	if (start < end && is_other_plain_text(start))
		plain_text = (struct text_range){ start, end - start };
}

static bool in_bpf_program(unsigned long ip)
{
	const struct bpf_ksym *symbol = bpf_symbol_at(ip);

	return symbol && symbol->prog;
}

bool fast_unwind_skips_tracer(struct kernel_walk *walk, struct pt_regs *regs)
{
	unsigned long ip = instruction_pointer(regs);

	return fixup_on(walk->context, FIXUP_FAST_UNWIND) &&
	       !(TRACER_FIXUPS & ~walk->context->active) &&
	       (is_plain_text(ip) || in_bpf_program(ip)) &&
	       unwinder_start_beyond(&walk->unwinder, regs);
}
