// SPDX-License-Identifier: GPL-2.0-only
/* Kernel stacks under someone's return probes, and in their handlers. */
#include "cases.h"
#include "kprobes.h"
#include "triggers.h"

/* @hooks names them in order: k for a kretprobe, m for kprobe.multi, x for fexit. */
static void hook_returns(const char *hooks)
{
	uint64_t function = symbol_find(TRACED_FUNCTION).start;

	for (; *hooks; hooks++) {
		if (*hooks == 'k')
			kprobe_set(function, true);
		else if (*hooks == 'm')
			observe_with_multi(function, true);
		else
			observe_with("on_fexit");
	}
}

static void pending(const void *hooks)
{
	struct pending learned = pending_learn();

	hook_returns(hooks);
	pending_judge(&learned);
}

static struct stack traced_callers(void)
{
	oracle_use(test_lock);
	return callers_of(symbol_find(TRACED_FUNCTION));
}

static void handler(const void *earlier_hooks)
{
	struct stack truth = traced_callers();
	struct observer observer;

	hook_returns(earlier_hooks);
	observer = observe_event(kprobe_event(symbol_find(TRACED_FUNCTION).start, true), THIS_TASK,
				 KERNEL_STACK);
	judge_observer(&observer, test_lock, truth);
}

static void multi_handler(const void *earlier_hooks)
{
	struct stack truth = traced_callers();
	struct observer observer;

	hook_returns(earlier_hooks);
	observer = observe_with_multi(symbol_find(TRACED_FUNCTION).start, true);
	judge_observer(&observer, test_lock, truth);
}

static void sample_in_handler(const void *unused)
{
	struct stack truth = traced_callers();

	hook_returns("k");
	judge_in_handler(PROBE_HANDLER, truth);
}

const struct check_case kretprobe_cases[] = {
	{ "kretprobe_pending", "kretprobe", pending, "k" },
	{ "kretprobe_twice", "kretprobe", pending, "kk" },
	{ "kretprobe_handler", "kretprobe", handler, "" },
	{ "kretprobe_sampled", "kretprobe", sample_in_handler },
	{ "multi_pending", "kretprobe", pending, "m" },
	{ "multi_after_kretprobe", "kretprobe", pending, "km" },
	{ "multi_before_kretprobe", "kretprobe", pending, "mk" },
	{ "multi_handler", "kretprobe", multi_handler, "" },
	{ "multi_stacked_handler", "kretprobe", multi_handler, "k" },
	{ "multi_kretprobe_handler", "kretprobe", handler, "m" },
	{ "fexit_pending", "fexit_repeat", pending, "x" },
	{ "fexit_with_kretprobe", "fexit_repeat", pending, "xk" },
	{}
};
