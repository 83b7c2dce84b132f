// SPDX-License-Identifier: GPL-2.0-only
/* User stacks: under uretprobes, without frames, under signals. The names are the victim's. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "advice.h"
#include "cases.h"
#include "module.h"
#include "observer.h"
#include "triggers.h"
#include "victim.h"

#define MAX_NAMES 12
/* Above the victim's own code. */
#define HIGH_32 0x10000000
#define TABLE_SECONDS 10
#define POLL_MICROSECONDS 20000

struct scenario {
	const char *function;
	const char *probed[MAX_NAMES];
	const char *truth[MAX_NAMES];
	/* The stack is taken in mark(), unless one of these names another place. */
	const char *at, *on_return_of;
	const char *in_kernel;
	/* The top frame is in the vDSO, and has no name. */
	bool in_vdso;
	/* It is in the victim that has unwind data. */
	bool described;
};

static const struct scenario nested = {
	"nested", { "nested", "outer", "inner" }, { "mark", "inner", "outer", "nested", "_start" },
};

static const struct scenario recursive = {
	"recursive", { "recurse" },
	{ "mark", "recurse", "recurse", "recurse", "recursive", "_start" },
};

static const struct scenario tail_call = {
	"tail_calling", { "tail_calling", "tail_from", "tail_to" },
	{ "mark", "tail_to", "tail_calling", "_start" },
};

static const struct scenario after_longjmp = {
	"jumping", { "catch", "throw" }, { "mark", "catch", "jumping", "_start" },
};

static const struct scenario forked = {
	"forking", { "forking", "outer" }, { "mark", "inner", "outer", "forking", "_start" },
};

/* The child has its parent's uretprobes here, but not yet the trampoline's mapping. */
static const struct scenario newborn = {
	"forking", { "forking" }, { "forking", "_start" }, .in_kernel = "calculate_sigpending",
};

static const struct scenario thread = {
	"threading", { "threading", "outer" },
	{ "mark", "inner", "outer", "nested", "thread_start" },
};

static const struct scenario nmi = {
	"calling_kernel", { "calling_kernel", "ask_priority" },
	{ "ask_priority", "calling_kernel", "_start" }, .in_kernel = SMALL_FUNCTION,
};

static const struct scenario handler = {
	"nested", { "outer" }, { "outer", "nested", "_start" }, .on_return_of = "inner",
};

static const struct scenario first_tail_handler = {
	"tail_calling", { "tail_calling", "tail_from" }, { "tail_calling", "_start" },
	.on_return_of = "tail_to",
};

/* In these two, older kernels have freed the head of the list. */
static const struct scenario last_tail_handler = {
	"tail_calling", { "tail_calling", "tail_to" }, { "tail_calling", "_start" },
	.on_return_of = "tail_from",
};

static const struct scenario longjmp_handler = {
	"jumping", { "jumping", "throw" }, { "jumping", "_start" }, .on_return_of = "catch",
};

/* Nothing says who called forge(), so the chain must end there. */
static const struct scenario unmatched = { "forging", { "forging" }, { "mark", "forge" } };

static const struct scenario frameless = {
	"frameless", {}, { "bare_inner", "bare_outer", "frameless", "_start" },
	.on_return_of = "bare_leaf",
};

static const struct scenario frameless_probed = {
	"frameless", { "bare_inner", "bare_outer" },
	{ "bare_inner", "bare_outer", "frameless", "_start" },
	.on_return_of = "bare_leaf",
};

static const struct scenario entry = {
	"nested", {}, { "inner", "outer", "nested", "_start" }, .at = "inner",
};

static const struct scenario bare_entry = {
	"calling_directly", {}, { "stepped", "calling_directly", "_start" }, .at = "stepped",
};

static const struct scenario pointer_entry = {
	"calling_by_pointer", {}, { "stepped", "calling_by_pointer", "_start" }, .at = "stepped",
};

#ifndef __aarch64__
static const struct scenario vdso = {
	"through_vdso", {}, { "libc_call", "through_vdso", "_start" }, .in_kernel = SMALL_FUNCTION,
	.in_vdso = true,
};
#endif

#ifdef __x86_64__
static const struct scenario omitted = {
	"omitting", {}, { "mark", "inner", "never_returning", "omitting", "_start" },
};
#endif

static const struct scenario signalled = {
	"signalled", {}, { "mark", "handler", "plain_restorer", "raising", "signalled", "_start" },
};

static const struct scenario signalled_aside = {
	"signalled_aside", { "handler" },
	{ "mark", "handler", "restorer", "raising", "signalled_aside", "_start" },
};

static const struct scenario signalled_twice = {
	"signalled_twice", {},
	{ "mark", "handler", "restorer", "raising", "outer_handler", "plain_restorer", "breaking",
	  "signalled_twice", "_start" },
};

/* The copy of the instruction has just run. */
static const struct scenario stepping = {
	"calling_directly", { "stepped" }, { "stepped", "calling_directly", "_start" },
	.in_kernel = "arch_uprobe_post_xol",
};

static const struct scenario table_chain = {
	"hidden_chain", {},
	{ "mark", "inner", "hiding_inner", "hiding_outer", "hidden_chain", "_start" },
	.described = true,
};

static const struct scenario table_on_stack = {
	"hidden_on_stack", {}, { "mark", "inner", "cfa_on_stack", "hidden_on_stack", "_start" },
	.described = true,
};

static const struct scenario table_in_register = {
	"hidden_in_register", {},
	{ "mark", "inner", "hiding_inner", "cfa_in_register", "hidden_in_register", "_start" },
	.described = true,
};

static const struct scenario table_signal = {
	"hidden_signal", {},
	{ "mark", "inner", "hiding_inner", "plain_restorer", "raising", "hiding_raiser",
	  "hidden_signal", "_start" },
	.described = true,
};

static const struct scenario table_probed = {
	"hidden_tail_call", { "before_hiding", "inner" },
	{ "mark", "inner", "hiding_inner", "hiding_outer", "hidden_tail_call", "_start" },
	.described = true,
};

static struct observer observe(const struct scenario *scenario)
{
	if (scenario->in_kernel)
		return observe_event(breakpoint_event(symbol_find(scenario->in_kernel).start),
				     STARTED_PROGRAMS, USER_STACK);
	return observe_event(victim_probe(scenario->on_return_of ?: scenario->at ?: "mark_point",
					  scenario->on_return_of), THIS_CPU, USER_STACK);
}

static time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* A stack asks for the table, unless another has just taken this CPU's turn to ask. */
static void await_table(struct observer *observer)
{
	const time_t deadline = seconds() + TABLE_SECONDS;
	const char *verdict = "";
	struct sighting unjudged;

	do {
		if (!*verdict && !sight(observer, victim_run, &unjudged))
			return;
		usleep(POLL_MICROSECONDS);
		verdict = table_verdict(victim_name());
	} while ((!*verdict || !strcmp(verdict, "pending")) && seconds() < deadline);

	/* These two depend on the host's load and settings. Any other outcome is the module's. */
	if (!strcmp(verdict, "pending"))
		skip("the victim's table was not made within %d seconds", TABLE_SECONDS);
	if (!strcmp(verdict, "no_memory"))
		skip("there is no memory for the victim's table: see table_memory");
}

static void run(const struct scenario *scenario, const struct image *image)
{
	struct observer observer;
	struct stack truth;

	victim_load(image, scenario->function);
	victim_hook_returns(scenario->probed);
	truth = victim_stack(scenario->truth);
	if (scenario->in_vdso)
		truth = anywhere_in((struct symbol){ HIGH_32, UINT32_MAX - HIGH_32 }, truth);
	observer = observe(scenario);
	if (scenario->described && is_active("unwind_tables"))
		await_table(&observer);
	judge_observer(&observer, victim_run, truth);
}

#ifdef __LP64__
static void run_64(const void *argument)
{
	const struct scenario *scenario = argument;

	run(scenario, scenario->described ? &described64_image : &victim64_image);
}
#endif

#ifndef __aarch64__
static void run_32(const void *argument)
{
	const struct scenario *scenario = argument;

	run(scenario, scenario->described ? &described32_image : &victim32_image);
}
#endif

#define EACH_WIDTH(fixup, name, scenario, ...) \
	ON_64_BITS({ name, fixup, run_64, &(scenario), __VA_ARGS__ }) \
	ON_X86({ name "_32", fixup, run_32, &(scenario), __VA_ARGS__ })

const struct check_case user_cases[] = {
	EACH_WIDTH("uretprobe", "uretprobe_nested", nested)
	EACH_WIDTH("uretprobe", "uretprobe_recursive", recursive)
	EACH_WIDTH("uretprobe", "uretprobe_tail_call", tail_call)
	EACH_WIDTH("uretprobe", "uretprobe_longjmp", after_longjmp)
	EACH_WIDTH("uretprobe", "uretprobe_fork", forked)
	EACH_WIDTH("uretprobe", "uretprobe_newborn", newborn)
	EACH_WIDTH("uretprobe", "uretprobe_thread", thread)
	EACH_WIDTH("uretprobe", "uretprobe_nmi", nmi)
	EACH_WIDTH("uretprobe", "uretprobe_handler", handler)
	EACH_WIDTH("uretprobe", "uretprobe_first_tail_handler", first_tail_handler)
	EACH_WIDTH("uretprobe", "uretprobe_last_tail_handler", last_tail_handler)
	EACH_WIDTH("uretprobe", "uretprobe_longjmp_handler", longjmp_handler)
	EACH_WIDTH("uretprobe", "uretprobe_unmatched", unmatched)
	EACH_WIDTH("user_caller", "frameless", frameless)
	EACH_WIDTH("user_caller", "frameless_probed", frameless_probed)
	EACH_WIDTH("user_caller", "uprobe_at_push", entry)
	EACH_WIDTH("user_caller", "uprobe_frameless", bare_entry)
	EACH_WIDTH("user_caller", "uprobe_frameless_pointer", pointer_entry)
	ON_X86({ "frameless_vdso_32", "user_caller", run_32, &vdso })
	EACH_WIDTH("signal_frames", "signal", signalled)
	EACH_WIDTH("signal_frames", "signal_alternate_stack", signalled_aside)
	EACH_WIDTH("signal_frames", "signal_nested", signalled_twice)
	EACH_WIDTH("uprobe_step", "uprobes_page_slot", stepping)
#ifdef __x86_64__
	{ "no_frame_pointers", "frameless", run_64, &omitted, .optional = true },
#endif
	EACH_WIDTH("unwind_tables", "table_chain", table_chain)
	EACH_WIDTH("unwind_tables", "table_cfa_on_stack", table_on_stack)
	EACH_WIDTH("unwind_tables", "table_cfa_in_register", table_in_register)
	EACH_WIDTH("unwind_tables", "table_signal", table_signal, .also_needs = "signal_frames")
	EACH_WIDTH("unwind_tables", "table_uretprobe", table_probed, .also_needs = "uretprobe")
	{}
};
