// SPDX-License-Identifier: GPL-2.0-only
/* Kernel stacks at kprobes, in the code that they generate, and where a function has no frame. */
#include <unistd.h>

#include "cases.h"
#include "kprobes.h"
#include "triggers.h"

#define GENERATED_SIZE 512
#define PROLOGUE_INSTRUCTIONS 10
#define OPTIMISER_WAIT_MS 10000
#define JUMP_SIZE 5

struct traced {
	struct symbol function;
	uint64_t body;
	struct stack callers;
};

static struct traced learn(const char *function, void (*trigger)(void))
{
	struct traced traced = { symbol_find(function) };

	oracle_use(trigger);
	traced.callers = callers_of(traced.function);
	traced.body = after_patch_site(traced.function);
	return traced;
}

static void every_instruction(const void *unused)
{
	struct traced traced = learn(SMALL_FUNCTION, ask_group);

	judge_each_instruction(traced.function, traced.callers);
}

static void entry(const void *multi)
{
	struct traced traced = learn(TRACED_FUNCTION, test_lock);
	struct observer observer = multi ? observe_with_multi(traced.function.start, false) :
		observe_event(kprobe_event(traced.function.start, false), THIS_TASK, KERNEL_STACK);

	judge_observer(&observer, test_lock, anywhere_in(traced.function, traced.callers));
}

/* An x86 prologue pushes with one-byte instructions, and a handler sees the next address. */
static void prologue(const void *unused)
{
	struct traced traced = learn(TRACED_FUNCTION, test_lock);
	uint64_t places[PROLOGUE_INSTRUCTIONS + 1], at = traced.body - INSTRUCTION_ALIGNMENT;
	struct observer observer;
	struct sighting sighting;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		sight_next(traced.function, &at, &sighting);
		places[i] = at;
	}
	for (int i = PROLOGUE_INSTRUCTIONS; i--;) {
		if (i && places[i + 1] != places[i] + INSTRUCTION_ALIGNMENT)
			continue;
		observer = observe_event(kprobe_event(places[i], false), THIS_TASK, KERNEL_STACK);
		judge_observer(&observer, test_lock,
			       on_top(places[i] + KPROBE_TRAP_SIZE, traced.callers));
	}
}

#ifndef __aarch64__
static void optimised(const void *unused)
{
	struct traced traced = learn(TRACED_FUNCTION, test_lock);
	struct stack callers = anywhere_in(traced.function, traced.callers);
	uint64_t buffer;

	skip_near_kprobes();
	kprobe_set(traced.body, false);
	for (int waited = 0; !(buffer = patched_destination(traced.body + JUMP_SIZE));
	     waited += 20) {
		if (waited == OPTIMISER_WAIT_MS)
			skip("the kernel does not optimise this kprobe");
		usleep(20000);
	}
	judge_each_instruction(symbol_add("kprobe_buffer", buffer, GENERATED_SIZE), callers);
	judge_in_handler(PROBE_HANDLER, callers);
}

/* Sets a kprobe, unless the function has a hook already. */
static struct symbol ftrace_code(const struct traced *traced)
{
	struct symbol code;

	skip_near_kprobes();
	if (!patched_destination(traced->body))
		kprobe_set(traced->function.start, false);
	code.start = patched_destination(traced->body);
	/* A 32-bit kernel makes no copy of that code, and allows no breakpoint in what follows. */
	code.size = sizeof(long) == 8 ? GENERATED_SIZE :
					symbol_find("return_to_handler").start - code.start;
	code = symbol_add("ftrace_code", code.start, code.size);
	if (!code.start || return_address_of(code) != traced->body)
		skip("another tracer shares ftrace's code with %s", traced->function.name);
	return code;
}

static void ftrace_trampoline(const void *unused)
{
	struct traced traced = learn(TRACED_FUNCTION, test_lock);

	judge_each_instruction(ftrace_code(&traced), on_top(traced.body, traced.callers));
	judge_in_handler(PROBE_HANDLER, anywhere_in(traced.function, traced.callers));
}
#endif

#ifdef __x86_64__
static bool is_callback(uint64_t address)
{
	return address && symbol_at(address).start == address;
}

/* With the module, this trampoline comes to return to a wrapper, and the function is left. */
static void redirect(const void *unused)
{
	struct perf_event_attr attr = tracepoint_event("task/task_rename");
	struct sighting sighting;
	struct traced traced;
	struct symbol code;
	bool hooked, left = false;
	uint64_t last_call;

	skip_near_kprobes();
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = frame_limit();
	attr.exclude_callchain_kernel = 1;
	ring_map(event_open(&attr, THIS_TASK, "open a tracepoint"));
	traced = learn("perf_callchain_user", rename_task);
	hooked = patched_destination(traced.body);
	code = ftrace_code(&traced);
	/* The callback decides, so the function is there at least until that returns. */
	last_call = code.start;
	while (last_call < code.start + code.size && !is_callback(patched_destination(last_call)))
		last_call++;

	for (uint64_t at = 0; sight_next(code, &at, &sighting);) {
		struct stack truth;

		left |= hooked && at > last_call && sighting.perf.frames[1].address != traced.body;
		truth = on_top(at, left ? traced.callers : on_top(traced.body, traced.callers));
		judge_sighting(&sighting, &truth);
	}
}
#endif

const struct check_case kprobe_cases[] = {
	{ "kernel_every_instruction", "kernel_caller", every_instruction },
	{ "kprobe_entry", "kernel_caller", entry },
	{ "multi_entry", "kernel_caller", entry, "multi" },
	{ "kprobe_prologue", IS_ARM64 ? "kernel_caller" : "probe_frames", prologue },
	ON_X86({ "kprobe_optimised", "probe_frames", optimised })
	ON_X86({ "ftrace_trampoline", "probe_frames", ftrace_trampoline })
	ON_X86_64({ "ftrace_redirect", "probe_frames", redirect })
	{}
};
