// SPDX-License-Identifier: GPL-2.0-only
/* The top of the stacks that tracepoints, fentry and fexit take. */
#include <sys/resource.h>
#include <unistd.h>

#include "cases.h"
#include "oracle.h"
#include "trampoline.h"
#include "triggers.h"

#define SWITCH_ATTEMPTS 100

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

static void nap(void)
{
	usleep(2000);
}

static void tracepoint(const void *unused)
{
	struct observer observer =
		observe_event(tracepoint_event("task/task_rename"), THIS_TASK, KERNEL_STACK);

	oracle_use(rename_task);
	judge_observer(&observer, rename_task, callers_of(symbol_find("perf_trace_task_rename")));
}

static void sched_switch(const void *unused)
{
	struct observer observer =
		observe_event(tracepoint_event("sched/sched_switch"), THIS_TASK, KERNEL_STACK);
	struct symbol handler = symbol_find("perf_trace_sched_switch");

	oracle_use(nap);
	/* A nap can be over before it begins, and preemption comes here on another path. */
	for (int attempt = 0; attempt < SWITCH_ATTEMPTS; attempt++) {
		long preempted = preemptions();
		struct sighting sighting;
		struct stack truth;

		if (find_callers(handler, &truth) && sight(&observer, nap, &sighting) &&
		    preemptions() == preempted) {
			judge_sighting(&sighting, &truth);
			return;
		}
	}
	skip_without_kernel_symbols();
	skip("no nap gave a whole stack to compare with: the CPU is busy, or traced");
}

static void raw_tracepoint(const void *unused)
{
	struct observer observer;
	struct symbol program;

	skip_near_kprobes();
	symbols_watch_bpf();
	observer = observe_with("on_raw");
	program = program_code("on_raw");
	oracle_use(rename_task);
	judge_observer(&observer, rename_task, anywhere_in(program, callers_of(program)));
}

static void trampoline_program(const void *name)
{
	struct trampoline trampoline = trampoline_attach(name);
	struct symbol program = program_code(name);
	uint64_t call = return_address_of(program);
	struct stack callers = on_top(call, trampoline_callers(&trampoline, call));

	judge_observer(&trampoline.observer, test_lock, anywhere_in(program, callers));
}

/* The function has yet to run, however someone's fexit has it enter the trampoline. */
static void shared_trampoline(const void *unused)
{
	struct trampoline trampoline = trampoline_attach("on_fentry");
	struct symbol program = program_code("on_fentry");
	struct stack callers;

	observe_with("on_fexit");
	callers = on_top(return_address_of(program), trampoline.callers);
	judge_observer(&trampoline.observer, test_lock, anywhere_in(program, callers));
}

const struct check_case tracing_cases[] = {
	{ "sched_switch", "kernel_ip", sched_switch },
	{ "tracepoint", "duplicate_top", tracepoint },
	{ "raw_tracepoint", "duplicate_top", raw_tracepoint },
	{ "fentry", "duplicate_top", trampoline_program, "on_fentry" },
	{ "fexit", "duplicate_top", trampoline_program, "on_fexit" },
	{ "fentry_with_fexit", "duplicate_top", shared_trampoline },
	{}
};
