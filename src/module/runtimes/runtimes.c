// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the runtimes about a frame. Each knows its own by evidence in the frame and its code. To
 * look for that is slow, so a runtime that the process has not shown is looked for only in some
 * stacks, which the allowance pays for. Past their first frame without a table, a glance must do.
 */
#include <callchain_fix/find_rule.h>

/* For a glance at the code that a frame returns to. */
#define GLANCE_WORK 5
#define PATIENCE 16

/* In each of a process's first stacks, and then in one of so many. */
static bool may_explore(struct rule_finder *finder)
{
	struct known_process *process = finder->runtimes.process;

	if (process->runtimes & BIT(RUNTIME_HOTSPOT))
		return false;
	if (process->explorations > PATIENCE) {
		process->explorations = PATIENCE + (process->explorations + 1) % PATIENCE;
		return false;
	}
	if (!allowance_draw(&finder->context->spending))
		return false;
	process->explorations++;
	return true;
}

static bool may_ask(struct rule_finder *finder, enum runtime runtime)
{
	struct runtime_finder *runtimes = &finder->runtimes;

	if (!has_shown(runtimes, runtime))
		return runtimes->explores && runtimes->is_first;
	runtimes->is_on = may_work(finder, STEP_WORK);
	return runtimes->is_on;
}

static enum runtime_answer shown(struct rule_finder *finder, enum runtime runtime,
				 enum runtime_answer answer)
{
	if (answer != NOT_A_RUNTIME)
		finder->runtimes.process->runtimes |= BIT(runtime);
	return answer;
}

static bool returns_to_java(struct rule_finder *finder, unsigned long ip, unsigned long sp,
			    unsigned long fp)
{
	return hotspot_returns_to(memory_of(finder), ip, sp, fp) &&
	       shown(finder, RUNTIME_HOTSPOT, RUNTIME_HAS_RULE);
}

static enum runtime_answer ask(struct rule_finder *finder, const struct unwind_frame *frame,
			       struct unwind_rule *rule)
{
	struct memory *memory = memory_of(finder);

	if (!IS_ENABLED(CONFIG_64BIT))
		return NOT_A_RUNTIME;
	if (!frame->interrupted && finder->runtimes.explores && may_work(finder, GLANCE_WORK)) {
		if (is_coroutine_root(memory, frame->ip))
			return shown(finder, RUNTIME_COROUTINES, RUNTIME_ENDS_STACK);
		returns_to_java(finder, frame->ip, frame_sp(frame), frame_fp(frame));
	}
	if (may_ask(finder, RUNTIME_HOTSPOT) && hotspot_rule(finder, frame, rule))
		return shown(finder, RUNTIME_HOTSPOT, RUNTIME_HAS_RULE);
	if (IS_ENABLED(CONFIG_X86_64) && may_ask(finder, RUNTIME_LUAJIT) &&
	    luajit_rule(finder, frame, rule))
		return shown(finder, RUNTIME_LUAJIT, RUNTIME_HAS_RULE);
	if (!may_ask(finder, RUNTIME_COROUTINES))
		return NOT_A_RUNTIME;
	if (!frame->interrupted && is_coroutine_root(memory, frame->ip))
		return shown(finder, RUNTIME_COROUTINES, RUNTIME_ENDS_STACK);
	return shown(finder, RUNTIME_COROUTINES, coroutine_rule(memory, frame, rule));
}

enum runtime_answer runtime_rule(struct rule_finder *finder, const struct unwind_frame *frame,
				 struct unwind_rule *rule)
{
	struct runtime_finder *runtimes = &finder->runtimes;
	enum runtime_answer answer;

	if (runtimes->is_first)
		runtimes->explores = may_explore(finder);
	answer = ask(finder, frame, rule);
	runtimes->is_first = false;
	return answer;
}

bool runtime_returns_to(struct rule_finder *finder, const struct unwind_frame *frame,
			unsigned long ip, unsigned long sp, unsigned long fp)
{
	return returns_to_root(memory_of(finder), frame, ip) ||
	       (IS_ENABLED(CONFIG_64BIT) && finder->runtimes.is_on &&
		returns_to_java(finder, ip, sp, fp));
}
