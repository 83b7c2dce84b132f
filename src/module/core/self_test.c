// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has perf sample the current task as it goes to sleep. A hook can attach and never fire, where
 * the compiler has inlined its function, and a vendor's unwinder may not be the one we know.
 */
#include <linux/uaccess.h>

#include <callchain_fix/compare.h>
#include <callchain_fix/self_test.h>

#define TEST_FRAMES 32
/* On older kernels a walk can lose a race for a kretprobe's record. */
#define MAX_SAMPLES 8

static const struct refusal never_called = {
	-ENODATA, "is not called when perf takes a sample; it may have been inlined"
};

static const struct refusal walks_differ = {
	-EBADMSG, "gives another stack than the module's own walk"
};

static const struct refusal known_frame_missing = {
	-ELIBBAD, "cannot be unwound from the module, which may lack its unwind data"
};

struct task_struct *self_test_task __read_mostly;
/* Only the task that runs the test touches these. */
static enum hook_id tested_hook;
static unsigned long known_caller;
static struct refusal outcome;
static u64 frames[1 + TEST_FRAMES];

void self_test_fired(enum hook_id hook)
{
	if (hook == tested_hook)
		outcome = (struct refusal){};
}

/* With the fixups, because a return probe on the way may cut the kernel's own walk. */
static bool reaches_known_caller(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs,
				 struct walk_context *context)
{
	unsigned int i;

	chain->nr = 0;
	chain->entry->nr = 0;
	/* The shortcut would pass over the module's frames, which are to be tested. */
	context->active = possible_fixups & ~BIT(FIXUP_FAST_UNWIND);
	kernel_walk(chain, regs, context);
	for (i = 0; i < chain->entry->nr; i++)
		if (chain->entry->ip[i] == known_caller)
			return true;
	return false;
}

void self_test_walk(enum hook_id hook, struct pt_regs *regs, const struct walk_context *outer)
{
	struct perf_callchain_entry_ctx chain = {
		.entry = (void *)frames, .max_stack = TEST_FRAMES,
	};
	struct walk_context context = {
		.mode = MODE_SELF_TEST, .scan = outer->scan, .user = outer->user,
		.spending.decision = UNLIMITED,
	};

	if (hook != tested_hook || !context.scan)
		return;
	chain.entry->nr = 0;
	if (compare_walks(hook, &chain, regs, &context) == WALKS_DIFFER)
		outcome = walks_differ;
	else if (hook == HOOK_KERNEL_WALK && !reaches_known_caller(&chain, regs, &context))
		outcome = known_frame_missing;
	else
		self_test_fired(hook);
}

static void copy_like_perf(void)
{
#ifdef CONFIG_X86
	char unused;

	copy_from_user_nmi(&unused, NULL, 0);
#endif
}

/* Events at one context switch share @shared, and the others would inherit this empty chain. */
static void take_sample(struct perf_event *event, struct perf_sample_data *shared,
			struct pt_regs *regs)
{
	struct perf_sample_data data;

	if (!READ_ONCE(known_caller) || !outcome.err)
		return;
	perf_sample_data_init(&data, 0, 1);
	WRITE_ONCE(self_test_task, current);
	/* perf copies a stack only into a ring buffer, which the kernel's own events lack. */
	if (tested_hook == HOOK_COPY_FROM_USER)
		copy_like_perf();
	else if (tested_hook == HOOK_SAVE_USER_STACK)
		static_call(call_save_user_stack)((unsigned long *)frames, 0);
	else
		static_call(call_event_output)(event, &data, regs);
	WRITE_ONCE(self_test_task, NULL);
}

static noinline void be_sampled(void)
{
	unsigned long sleeps = current->nvcsw;

	WRITE_ONCE(known_caller, _RET_IP_);
	while (READ_ONCE(outcome.err) && READ_ONCE(current->nvcsw) - sleeps < MAX_SAMPLES)
		schedule_timeout_uninterruptible(1);
	WRITE_ONCE(known_caller, 0);
}

struct refusal self_test(enum hook_id hook)
{
	/* No setting of the sysctl refuses a depth of 0, and the wrappers know the sample by it. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = hook == HOOK_USER_REGS ? PERF_SAMPLE_REGS_USER :
							PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = 0,
		.write_backward = hook == HOOK_OUTPUT_BACKWARD,
	};
	/* Only perf's own handler of an event calls these two functions. */
	const bool by_perf = hook == HOOK_OUTPUT_FORWARD || hook == HOOK_OUTPUT_BACKWARD;
	struct perf_event *event;

	/* perf takes no user stack of the kernel's own threads. */
	if (current->flags & (PF_KTHREAD | PF_IO_WORKER))
		return (struct refusal){ -EPERM, "can be tested only from an ordinary process" };

	if (hook == HOOK_DEFER_STACK)
		ask_to_defer(&attr);
	if (by_perf)
		attr.sample_type = 0;
	tested_hook = hook;
	outcome = never_called;
	event = perf_event_create_kernel_counter(&attr, -1, current, by_perf ? NULL : take_sample,
						 NULL);
	if (IS_ERR(event))
		return (struct refusal){ PTR_ERR(event), "cannot be tested: perf gave no event" };
	WRITE_ONCE(self_test_task, by_perf ? current : NULL);
	be_sampled();
	WRITE_ONCE(self_test_task, NULL);
	perf_event_release_kernel(event);
	return outcome;
}
