// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel fixups share: finding a frame's caller by its code, and checking the find. */
#include <arch/evidence.h>
#include <arch/instruction.h>
#include <arch/machine.h>

#define KERNEL_SCAN_BUDGET 192

/* The two instructions before @ip. */
static bool read_before(u32 *words, unsigned long ip)
{
	struct memory memory;

	if (!is_known_text(ip))
		return false;
	memory_open(&memory, sizeof(long), (unsigned long)&memory);
	words[1] = fetch_instruction(&memory, ip - INSTRUCTION_SIZE);
	words[0] = fetch_instruction(&memory, ip - 2 * INSTRUCTION_SIZE);
	return true;
}

bool follows_hook_call(unsigned long ip)
{
	u32 words[2];

	/* The call may have been taken away since. */
	return read_before(words, ip) && words[0] == A64_KEEP_PARENT &&
	       (decode_instruction(words[1]).op == OP_CALL || words[1] == A64_NOP);
}

bool follows_traced_call(unsigned long ip)
{
	u32 words[2];

	return read_before(words, ip) && is_call_by_return(words[0], words[1]);
}

/* Classic BPF is unknown to the kernel, and an unknown address is not safe to read. */
bool is_return_address(unsigned long ip)
{
	u32 words[2];

	if (!read_before(words, ip))
		return IS_ENABLED(CONFIG_BPF_JIT) && IS_ALIGNED(ip, INSTRUCTION_SIZE) &&
		       ip >= PAGE_END && ip < VMALLOC_END;
	return decode_instruction(words[1]).op == OP_CALL || words[0] == A64_KEEP_PARENT ||
	       is_call_by_return(words[0], words[1]);
}

bool scan_frame(struct walk_context *context, const struct kernel_frame *frame, enum code_kind kind)
{
	struct scan *scan = context->scan;

	scan->request = (struct scan_request){
		.ip = frame->ip, .kind = kind, .after_call = !frame->interrupted,
		.tracked = ALL_REGISTERS, .budget = KERNEL_SCAN_BUDGET,
	};
	memory_open(&scan->memory, sizeof(long), frame->sp);
	/* The firmware's code runs at low addresses. */
	return (long)frame->ip < 0 && scan_code_within(scan, &context->spending);
}

static bool find_caller(struct kernel_walk *walk, struct unwinder *caller,
			const struct registers *regs)
{
	struct scan *scan = walk->context->scan;
	unsigned long ip, fp, link = regs->value[GPR_LINK];

	if (!evaluate(scan, scan->target, regs, &ip) ||
	    !evaluate(scan, scan->state.regs[GPR_FP], regs, &fp))
		return false;
	unwinder_return_to(caller, ip, fp);
	if (scan->request.kind != CODE_STUB)
		return true;

	if (follows_hook_call(caller->frame.ip)) {
		caller->frame.at_entry = evaluate(scan, scan->state.regs[GPR_LINK], regs,
						  &caller->link);
	} else if (follows_hook_call(link)) {
		/* After fexit a trampoline returns for the function, and still has its address. */
		caller->link = ip;
		caller->frame.ip = link;
		caller->frame.at_entry = true;
	}
	return true;
}

/* A stub has two records, and may load its registers from copies of them. */
static bool stub_has_records(const struct unwinder *unwinder, const struct kernel_frame *caller)
{
	struct unwinder stock = *unwinder;

	return caller->fp != unwinder->frame.fp && unwinder_step(&stock) &&
	       follows_hook_call(stock.frame.ip);
}

bool step_by_code(struct kernel_walk *walk, enum code_kind kind, enum fixup_id id)
{
	const struct kernel_frame *frame = &walk->unwinder.frame;
	struct unwinder caller = walk->unwinder;
	struct scan *scan = walk->context->scan;
	struct registers regs;
	unsigned long slot;

	frame_registers(&regs, frame);
	if (!scan_frame(walk->context, frame, kind))
		goto give_up;
	/* The last record that a stub takes down is its function's, not its own. */
	if (scan->target.loaded && evaluate(scan, scan->slot, &regs, &slot) &&
	    slot == frame->fp + sizeof(long) &&
	    (kind != CODE_STUB || !follows_hook_call(regs.value[GPR_LINK])))
		return false;
	if (!find_caller(walk, &caller, &regs))
		goto give_up;
	if (kind == CODE_STUB && stub_has_records(&walk->unwinder, &caller.frame))
		return false;
	if (!kretprobe_recover(walk, &caller) || !is_return_address(caller.frame.ip))
		goto give_up;

	walk->unwinder = caller;
	fixup_repaired(walk->context, id);
	return true;

give_up:
	fixup_gave_up(walk->context, id);
	return false;
}
