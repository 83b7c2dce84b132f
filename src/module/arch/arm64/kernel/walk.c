// SPDX-License-Identifier: GPL-2.0-only
/* How a kernel walk starts on arm64, where nothing in the registers says who made them. */
#include <arch/evidence.h>
#include <arch/machine.h>
#include <callchain_fix/return_hooks.h>

unsigned int record_alignment __ro_after_init = FRAME_RECORD_SIZE;

/* No header tells the alignment, so ask with a record that has only the lesser. */
void __init kernel_walk_init(void)
{
	unsigned long words[3] __aligned(FRAME_RECORD_SIZE) = { [2] = _THIS_IP_ };
	u64 buffer[3] = {};
	struct perf_callchain_entry_ctx chain = { .entry = (void *)buffer, .max_stack = 2 };
	struct pt_regs regs;

	if (!symbol_addresses[SYMBOL_CALLCHAIN_KERNEL])
		return;
	frame_as_trap(&regs, &(struct kernel_frame){
		.ip = _THIS_IP_, .fp = (unsigned long)&words[1],
	});

	rcu_read_lock();
	preempt_disable();
	static_call(stock_callchain_kernel)(&chain, &regs);
	preempt_enable();
	rcu_read_unlock();
	if (chain.nr == 2)
		record_alignment = sizeof(long);
}

/* A trap saves the registers just below sp. So does the kretprobe trampoline of older kernels. */
static bool lie_below_sp(const struct pt_regs *regs)
{
	return regs->sp == (unsigned long)(regs + 1);
}

static bool are_kretprobe_handlers(const struct pt_regs *regs)
{
	return is_return_hook(regs->regs[GPR_LINK]) &&
	       in_symbol(SYMBOL_KRETPROBE_TRAMPOLINE, return_below((unsigned long)regs));
}

/*
 * perf_fetch_caller_regs() gives a function's record, and the return address in it as the pc. The
 * registers of a return probe look the same in a recursion, but a trampoline has made those.
 */
static bool repeat_their_record(const struct pt_regs *regs)
{
	const unsigned long *record = live_record(regs->regs[GPR_FP]);

	return record && ptrauth_strip_kernel_insn_pac(READ_ONCE_NOCHECK(record[1])) == regs->pc &&
	       !in_return_hook(return_below((unsigned long)record));
}

/* An fprobe gives those of an entry, and ftrace has put a record for the caller just below. */
static const unsigned long *record_of_entry(const struct pt_regs *regs)
{
	const unsigned long *record = live_record(regs->sp - FRAME_RECORD_SIZE);

	return record && READ_ONCE_NOCHECK(record[0]) == regs->regs[GPR_FP] &&
	       follows_hook_call(regs->pc) ? record : NULL;
}

bool kernel_walk_start(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
		       struct pt_regs *regs)
{
	struct unwinder *unwinder = &walk->unwinder;
	const unsigned long *record;

	unwinder_start_at(unwinder, regs);
	if (lie_below_sp(regs) && !are_kretprobe_handlers(regs))
		return pass_return_hook(walk);

	unwinder->frame.interrupted = false;
	unwinder->frame.regs = NULL;
	record = record_of_entry(regs);
	if (lie_below_sp(regs))
		kretprobe_name_handler(walk);
	else if (record)
		kernel_caller_enters(walk, record);
	else if (repeat_their_record(regs) && duplicate_top_drops(walk))
		return unwinder_step(unwinder) && kernel_walk_settle(walk);

	/* These registers do not tell whose hook that is. */
	unwinder->lost = in_return_hook(unwinder->frame.ip);
	return !unwinder->lost;
}

bool kernel_walk_store(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	return !perf_callchain_store(chain, walk->unwinder.frame.ip) && kernel_walk_step(walk);
}
