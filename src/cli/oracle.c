// SPDX-License-Identifier: GPL-2.0-only
/* Moves one hardware breakpoint through the kernel. It fires only in this task. */
#include <string.h>
#include <sys/ioctl.h>

#include "call_counting.h"
#include "oracle.h"

/* Some symbols span a whole page; their code ends where so many bytes in a row never run. */
#define LONGEST_GAP 96

static struct observer breakpoint, reader;
static void (*trigger)(void);

void oracle_use(void (*new_trigger)(void))
{
	trigger = new_trigger;
}

bool sight_at(uint64_t address, struct sighting *sighting)
{
	bool hit;

	skip_if_unwinder_crashes(address);
	if (!breakpoint.ring)
		breakpoint = observe_event(breakpoint_event(address), THIS_TASK, KERNEL_STACK);
	breakpoint.attr.bp_addr = address;
	require(ioctl(breakpoint.event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &breakpoint.attr),
		"set a hardware breakpoint in %s", symbol_at(address).name ?: "generated code");
	hit = sight(&breakpoint, trigger, sighting);
	ioctl(breakpoint.event, PERF_EVENT_IOC_DISABLE, 0);
	return hit;
}

uint64_t return_address_of(struct symbol function)
{
	struct sighting sighting;

	if (!sight_at(function.start, &sighting))
		fail("a hardware breakpoint at %s was never hit", function.name);
	return sighting.entry_return;
}

struct stack as_truth(struct stack stack)
{
	/* It calls on from one of two places, by whether the task has just used SVE. */
	for (unsigned int i = 0; IS_ARM64 && i < stack.count; i++) {
		struct symbol symbol = symbol_at(stack.frames[i].address);

		if (symbol.name && !strcmp(symbol.name, "do_el0_svc"))
			stack.frames[i] = (struct frame){ symbol.start, symbol.size };
	}
	return stack;
}

bool find_callers(struct symbol function, struct stack *callers)
{
	struct sighting sighting;
	struct symbol bottom;

	skip_without_kernel_symbols();
	if (!sight_at(function.start, &sighting) || !sight_at(sighting.entry_return, &sighting) ||
	    !sighting.perf.count)
		return false;
	*callers = as_truth(sighting.perf);
	bottom = symbol_at(callers->frames[callers->count - 1].address);
	/* A label of the linker may have the same address. */
	return callers->count == frame_limit() ||
	       (bottom.name && (strstr(bottom.name, SYSCALL_ENTRY) ||
				(!IS_ARM64 && bottom.start == symbol_find(SYSCALL_ENTRY).start)));
}

struct stack callers_of(struct symbol function)
{
	struct stack callers;

	if (!find_callers(function, &callers))
		skip("%s has no whole stack to compare with: another tracer may be on it",
		     function.name);
	return callers;
}

uint64_t kernel_word(uint64_t address)
{
	if (!breakpoint.object && !reader.object)
		reader = observe_nothing();
	return observer_peek(breakpoint.object ? &breakpoint : &reader, address);
}

bool sight_next(struct symbol code, uint64_t *at, struct sighting *sighting)
{
	uint64_t first = *at ? *at + INSTRUCTION_ALIGNMENT : code.start;

	for (*at = first; *at < code.start + code.size && *at - first <= LONGEST_GAP;
	     *at += INSTRUCTION_ALIGNMENT)
		if (sight_at(*at, sighting))
			return true;
	if (first == code.start)
		fail("no instruction of %s was hit", code.name);
	return false;
}

void judge_each_instruction(struct symbol code, struct stack callers)
{
	struct sighting sighting;

	for (uint64_t at = 0; sight_next(code, &at, &sighting);) {
		struct stack truth = on_top(at, callers);

		judge_sighting(&sighting, &truth);
	}
}

void judge_in_handler(const char *handler, struct stack callers)
{
	struct sighting sighting;

	skip_near_kprobes();
	if (!sight_at(symbol_find(handler).start, &sighting)) {
		if (IS_ARM64)
			skip("this kernel takes no hardware breakpoint in %s", handler);
		fail("a hardware breakpoint at %s was never hit", handler);
	}
	judge_below_tracer(&sighting, &callers);
}
