// SPDX-License-Identifier: GPL-2.0-only
/*
 * kretprobe: passes pending return hooks, and steps out of their trampolines. Newer kernels pass
 * them themselves. Older ones leave kretprobes, and match the graph tracer's hooks by their order.
 */
#include <arch/evidence.h>
#include <arch/machine.h>
#include <callchain_fix/return_hooks.h>

#define MAX_REPLAYED_FRAMES 6

/* Before 5.16 a record has the sp of the entry, which lies below the caller's frame record. */
static unsigned long highest_entry_sp(const struct kernel_frame *frame)
{
	return clamp(frame->fp, frame->sp, (frame->sp - 1) | (THREAD_SIZE - 1));
}

static unsigned long find_kretprobe(struct walk_context *context, const struct kernel_frame *frame)
{
	if (KERNEL_PASSES_KRETPROBES)
		return kretprobe_return(context, frame->fp, frame->fp);
	if (KRETPROBE_SYMBOLS && !symbol_addresses[SYMBOL_KRETPROBE_TABLE])
		return 0;
	return kretprobe_return(context, frame->sp, highest_entry_sp(frame));
}

/* The frame is the kretprobe trampoline's, or is made of the registers that it gives a handler. */
static unsigned long find_handled(struct walk_context *context, const struct kernel_frame *frame)
{
	unsigned long address = 0;

	if (!KERNEL_PASSES_KRETPROBES)
		address = unlinked_return(context, frame->sp, highest_entry_sp(frame));
	return address && is_known_text(address) && is_return_address(address) ? address : 0;
}

/* Clears @stock_finds if the kernel would give something else. */
static unsigned long find_graph_hook(struct unwinder *unwinder, bool *stock_finds)
{
#ifdef GRAPH_HOOKS_BY_ORDER
	const struct ftrace_ret_stack *records = current->ret_stack;
	int newest = READ_ONCE(current->curr_ret_stack), i;

	/* The oldest first, because the newest may be half written. */
	for (i = 0; records && i <= newest && i < FTRACE_RETFUNC_DEPTH; i++) {
		if (records[i].fp != unwinder->frame.fp || is_return_hook(records[i].ret))
			continue;
		*stock_finds &= newest - i == unwinder->graph_hooks++;
		return ptrauth_strip_kernel_insn_pac(records[i].ret);
	}
	return 0;
#else
	return graph_return(unwinder->frame.fp);
#endif
}

static unsigned long find_hooked(struct walk_context *context, struct unwinder *unwinder,
				 bool *stock_finds)
{
	unsigned long caller = find_kretprobe(context, &unwinder->frame);

	*stock_finds = !unwinder->frame.interrupted && (!caller || KERNEL_PASSES_KRETPROBES);
	return caller ?: find_graph_hook(unwinder, stock_finds);
}

bool kretprobe_recover(struct kernel_walk *walk, struct unwinder *unwinder)
{
	unsigned long caller;
	bool stock_finds;

	if (!is_return_hook(unwinder->frame.ip))
		return true;

	caller = find_hooked(walk->context, unwinder, &stock_finds);
	if (!caller || !stock_finds) {
		if (!fixup_on(walk->context, FIXUP_KRETPROBE)) {
			unwinder->lost = true;
			return false;
		}
		if (!caller) {
			fixup_gave_up(walk->context, FIXUP_KRETPROBE);
			return false;
		}
		fixup_repaired(walk->context, FIXUP_KRETPROBE);
	}
	unwinder_return_to(unwinder, caller, unwinder->frame.fp);
	return true;
}

void kretprobe_name_handler(struct kernel_walk *walk)
{
	struct kernel_frame *frame = &walk->unwinder.frame;
	unsigned long caller;

	if (!fixup_on(walk->context, FIXUP_KRETPROBE))
		return;
	caller = find_kretprobe(walk->context, frame) ?: find_handled(walk->context, frame);
	if (!caller) {
		fixup_gave_up(walk->context, FIXUP_KRETPROBE);
	} else if (caller != frame->ip) {
		frame->ip = caller;
		fixup_repaired(walk->context, FIXUP_KRETPROBE);
	}
}

/*
 * A hook's record is gone a little before its handler returns the address to the trampoline.
 * Meanwhile that is only in a register, so follow the code from the last trap up to here.
 */
static bool replay(struct kernel_walk *walk, struct registers *regs)
{
	struct kernel_frame frame = walk->last_trap;
	struct scan *scan = walk->context->scan;
	unsigned long ip;
	int i;

	if (!frame.regs)
		return false;
	frame_registers(regs, &frame);
	for (i = 0; frame.ip != walk->unwinder.frame.ip; i++) {
		if (i == MAX_REPLAYED_FRAMES || !scan_frame(walk->context, &frame, CODE_COMPILED) ||
		    !evaluate(scan, scan->target, regs, &ip))
			return false;
		scan_advance(scan, regs);
		ip = ptrauth_strip_kernel_insn_pac(ip);
		if (~regs->known & STACK_BASES || !is_known_text(ip))
			return false;
		frame = (struct kernel_frame){ .ip = ip, .sp = regs->value[GPR_SP] };
	}
	return regs->value[GPR_FP] == walk->unwinder.frame.fp;
}

static bool find_in_register(struct kernel_walk *walk, struct unwinder *caller)
{
	struct scan *scan = walk->context->scan;
	struct registers regs;
	unsigned long ip, fp;

	if (!replay(walk, &regs) || !scan_frame(walk->context, &caller->frame, CODE_COMPILED) ||
	    !evaluate(scan, scan->target, &regs, &ip) ||
	    !evaluate(scan, scan->state.regs[GPR_FP], &regs, &fp))
		return false;
	unwinder_return_to(caller, ip, fp);
	return kretprobe_recover(walk, caller) && is_known_text(caller->frame.ip) &&
	       is_return_address(caller->frame.ip);
}

/* Some kernels' trampoline builds a record, which holds the trampoline as its return address. */
static bool has_own_record(const struct unwinder *unwinder)
{
	struct unwinder stock = *unwinder;

	return unwinder_step(&stock) &&
	       stock.frame.ip == symbol_addresses[SYMBOL_KRETPROBE_TRAMPOLINE] &&
	       in_symbol(SYMBOL_KRETPROBE_TRAMPOLINE, unwinder->frame.ip) &&
	       KERNEL_PASSES_KRETPROBES;
}

bool kretprobe_step(struct kernel_walk *walk)
{
	struct unwinder caller;
	bool stock_finds;
	unsigned long ip;

	if (!fixup_on(walk->context, FIXUP_KRETPROBE) || !in_return_hook(walk->unwinder.frame.ip))
		return false;

	caller = walk->unwinder;
	ip = find_hooked(walk->context, &caller, &stock_finds);
	if (!ip && in_symbol(SYMBOL_KRETPROBE_TRAMPOLINE, caller.frame.ip))
		ip = find_handled(walk->context, &caller.frame);
	/* The trampoline's own callee may be hooked too. */
	if (ip && !in_return_hook(ip)) {
		unwinder_return_to(&caller, ip, caller.frame.fp);
	} else if (!find_in_register(walk, &caller)) {
		if (!has_own_record(&walk->unwinder))
			fixup_gave_up(walk->context, FIXUP_KRETPROBE);
		return false;
	}
	walk->unwinder = caller;
	fixup_repaired(walk->context, FIXUP_KRETPROBE);
	return true;
}
