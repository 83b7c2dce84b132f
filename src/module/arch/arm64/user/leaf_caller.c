// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's walk skips the caller of a leaf. So from 5.17 on, `perf record -g` samples x30, and
 * perf adds that caller when it reads the file. This keeps it from doing so a second time.
 */
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <asm/perf_regs.h>

#include <arch/machine.h>
#include <arch/user_memory.h>

#define LINK_MASK BIT_ULL(PERF_REG_ARM64_LR)
#define CHAIN_AND_REGS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)

/* The last chain, if it is the kernel's own. In a recursion that has x30 too, as another frame. */
static DEFINE_PER_CPU(unsigned long, stock_chains[PERF_NR_CONTEXTS]);

/* An interrupt may take a sample of its own between another's walk and its output. */
static unsigned int context_index(void)
{
	return in_nmi() ? 3 : hardirq_count() ? 2 : !!in_serving_softirq();
}

void leaf_caller_note(const struct perf_callchain_entry *chain, bool repaired)
{
	this_cpu_write(stock_chains[context_index()], repaired ? 0 : (unsigned long)chain);
}

static u64 *second_user_frame(struct perf_callchain_entry *chain)
{
	unsigned int i;

	for (i = 0; i + 2 < chain->nr; i++)
		if (chain->ip[i] == PERF_CONTEXT_USER)
			return &chain->ip[i + 2];
	return NULL;
}

void leaf_caller_keep_single(struct perf_sample_data *sample, const struct perf_event_attr *attr)
{
	/* With a null sp, an event that shares these would get no copy of the stack. */
	static const struct pt_regs no_link = { .sp = PAGE_SIZE };
	const struct pt_regs *regs;
	u64 *caller;

	/* All events of one context switch or page fault share @sample. */
	if (attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER) &&
	    sample->regs_user.regs == &no_link)
		sample->regs_user.regs = task_pt_regs(current);
	if ((attr->sample_type & (CHAIN_AND_REGS | PERF_SAMPLE_STACK_USER)) != CHAIN_AND_REGS ||
	    !(attr->sample_regs_user & LINK_MASK) ||
	    (unsigned long)sample->callchain == this_cpu_read(stock_chains[context_index()]))
		return;
	regs = sample->regs_user.regs;
	caller = second_user_frame(sample->callchain);
	if (!regs || !caller || *caller != user_return_address(regs->regs[GPR_LINK]))
		return;

	/*
	 * perf adds nothing for a null x30. If other registers are sampled, someone wants to see
	 * them. Then the frame becomes the one that perf would add, which `perf script` notices.
	 */
	if (attr->sample_regs_user == LINK_MASK)
		sample->regs_user.regs = (struct pt_regs *)&no_link;
	else
		--*caller;
}
