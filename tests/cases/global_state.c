// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cases that change the state of the whole kernel, and so run only in guests. Linked with the
 * rest of callchain-fix, they make check-global. The test limits ftrace to TRACED_FUNCTION first.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "kprobes.h"
#include "triggers.h"

#define TRACER "/sys/kernel/tracing/current_tracer"
#define OPTIMISATION "/proc/sys/debug/kprobes-optimization"
#define SLOT_SIZE 15
#define SLOTS_TRIED 32

static void set(const char *path, const char *text)
{
	int file = require(open(path, O_WRONLY), "open %s", path);

	require(write(file, text, strlen(text)), "write %s", path);
	close(file);
}

/* @hooks names them in order: g for the function-graph tracer, k for a kretprobe. */
static void hook_returns(const char *hooks)
{
	for (; *hooks; hooks++) {
		if (*hooks == 'k')
			kprobe_set(symbol_find(TRACED_FUNCTION).start, true);
		else
			set(TRACER, "function_graph");
	}
}

static struct stack untraced_callers(void)
{
	set(TRACER, "nop");
	oracle_use(test_lock);
	return callers_of(symbol_find(TRACED_FUNCTION));
}

static void pending(const void *hooks)
{
	struct pending learned;

	set(TRACER, "nop");
	learned = pending_learn();
	hook_returns(hooks);
	pending_judge(&learned);
}

static void trampoline(const void *hooks)
{
	struct stack callers = untraced_callers();
	struct symbol code = symbol_find("return_to_handler");
	struct sighting sighting;

	hook_returns(hooks);
	/* At its first instruction it cannot be told from the return address that it stands for. */
	for (uint64_t at = code.start; sight_next(code, &at, &sighting);) {
		struct stack truth = on_top(at, callers);

		judge_sighting(&sighting, &truth);
	}
	sight_at(code.start, &sighting);
	judge_sighting(&sighting, &callers);
}

/* Towards its end the handler has dropped its record, and has the address in a register. */
static void handler(const void *unused)
{
	struct stack callers = untraced_callers();
	struct symbol code = symbol_find("ftrace_return_to_handler");

	hook_returns("g");
	judge_each_instruction(code, anywhere_in(symbol_find("return_to_handler"), callers));
}

#ifdef __aarch64__
/* Here kprobes do not use ftrace, so only a tracer leads through its code. */
static void ftrace_code(const void *unused)
{
	struct stack callers = untraced_callers();
	uint64_t body = after_patch_site(symbol_find(TRACED_FUNCTION)), start;

	set(TRACER, "function");
	start = patched_destination(body);
	judge_each_instruction(symbol_add("ftrace_code", start,
					  symbol_find("ftrace_stub").start - start),
			       on_top(body, callers));
}
#else
static void slot(const void *unused)
{
	struct symbol function = symbol_find(TRACED_FUNCTION), code;
	struct stack callers = anywhere_in(function, untraced_callers());
	struct sighting sighting;

	skip_near_kprobes();
	set(OPTIMISATION, "0");
	kprobe_set(after_patch_site(function), false);
	symbols_read_kernel();
	code = symbol_find("kprobe_insn_page");
	code.size = SLOT_SIZE;
	for (int i = 0; i < SLOTS_TRIED && !sight_at(code.start, &sighting); i++)
		code.start += SLOT_SIZE;
	judge_each_instruction(code, callers);
	judge_in_handler(PROBE_HANDLER, callers);
}
#endif

static const struct check_case cases[] = {
	{ "graph_pending", "kretprobe", pending, "g" },
	{ "graph_after_kretprobe", "kretprobe", pending, "kg" },
	{ "graph_before_kretprobe", "kretprobe", pending, "gk" },
	{ "graph_trampoline", "kretprobe", trampoline, "g" },
	{ "graph_handler", "kretprobe", handler },
	ON_X86({ "kprobe_slot", "probe_frames", slot })
	ON_ARM64({ "ftrace_trampoline", "probe_frames", ftrace_code })
	{}
};

const struct check_case *const case_lists[] = { cases, NULL };
