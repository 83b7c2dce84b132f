// SPDX-License-Identifier: GPL-2.0-only
/* User stacks under pending uretprobes. The names are those of victim/victim.c. */
#include "cases.h"
#include "observer.h"
#include "triggers.h"
#include "victim.h"

#define MAX_NAMES 8

struct scenario {
	const char *function;
	const char *probed[MAX_NAMES];
	const char *truth[MAX_NAMES];
	/* The stack is taken in mark(), unless one of these names another place. */
	const char *on_return_of;
	const char *in_kernel;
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

static struct observer observe(const struct scenario *scenario)
{
	if (scenario->in_kernel)
		return observe_event(breakpoint_event(symbol_find(scenario->in_kernel).start),
				     STARTED_PROGRAMS, USER_STACK);
	return observe_event(victim_probe(scenario->on_return_of ?: "mark_point",
					  scenario->on_return_of), THIS_CPU, USER_STACK);
}

static void run(const struct scenario *scenario, const struct image *image)
{
	struct observer observer;
	struct stack truth = {};

	victim_load(image, scenario->function);
	for (const char *const *name = scenario->probed; *name; name++) {
		struct perf_event_attr attr = victim_probe(*name, true);

		event_open(&attr, THIS_CPU, "open a uretprobe");
	}
	for (int i = MAX_NAMES; i--;)
		if (scenario->truth[i])
			truth = anywhere_in(symbol_find(scenario->truth[i]), truth);

	observer = observe(scenario);
	judge_observer(&observer, victim_run, truth);
}

static void run_64(const void *scenario)
{
	run(scenario, &victim64_image);
}

static void run_32(const void *scenario)
{
	run(scenario, &victim32_image);
}

#define BOTH_WIDTHS(name, scenario)				\
	{ "uretprobe_" name, "uretprobe", run_64, &(scenario) },	\
	{ "uretprobe_" name "_32", "uretprobe", run_32, &(scenario) }

const struct check_case uretprobe_cases[] = {
	BOTH_WIDTHS("nested", nested),
	BOTH_WIDTHS("recursive", recursive),
	BOTH_WIDTHS("tail_call", tail_call),
	BOTH_WIDTHS("longjmp", after_longjmp),
	BOTH_WIDTHS("fork", forked),
	BOTH_WIDTHS("newborn", newborn),
	BOTH_WIDTHS("thread", thread),
	BOTH_WIDTHS("nmi", nmi),
	BOTH_WIDTHS("handler", handler),
	BOTH_WIDTHS("first_tail_handler", first_tail_handler),
	BOTH_WIDTHS("last_tail_handler", last_tail_handler),
	BOTH_WIDTHS("longjmp_handler", longjmp_handler),
	BOTH_WIDTHS("unmatched", unmatched),
	{}
};
