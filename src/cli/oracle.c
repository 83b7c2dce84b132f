// SPDX-License-Identifier: GPL-2.0-only
/* Moves one hardware breakpoint through the kernel. It fires only in this task. */
#include <string.h>
#include <sys/ioctl.h>

#include "oracle.h"

/* Some symbols span a whole page; their code ends where so many bytes in a row never run. */
#define LONGEST_GAP 96

static struct observer breakpoint;
static void (*trigger)(void);

void oracle_use(void (*new_trigger)(void))
{
	trigger = new_trigger;
}

bool sight_at(uint64_t address, struct sighting *sighting)
{
	bool hit;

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
		skip("a hardware breakpoint at %s was never hit", function.name);
	return sighting.word_at_sp;
}

struct stack callers_of(struct symbol function)
{
	struct sighting sighting;
	const struct stack *stack = &sighting.perf;
	const char *bottom;

	if (!sight_at(return_address_of(function), &sighting) || !stack->count)
		skip("%s does not return to its caller: another tracer may be on it", function.name);
	bottom = symbol_at(stack->frames[stack->count - 1].address).name;
	if (stack->count < frame_limit() && !(bottom && strstr(bottom, "entry_SYSCALL_64")))
		skip("the stack below %s is cut short: another tracer may be on it", function.name);
	return *stack;
}

void judge_each_instruction(struct symbol code, struct stack callers)
{
	bool trampoline = strstr(code.name, "bpf_trampoline_");
	unsigned int judged = result->stacks;
	uint64_t last_hit = code.start;

	for (uint64_t at = code.start; at < code.start + code.size; at++) {
		struct sighting sighting;
		struct stack truth;

		if (!sight_at(at, &sighting)) {
			if (at - last_hit > LONGEST_GAP)
				break;
			continue;
		}
		/* A trampoline that has run the traced function returns past it. */
		if (trampoline && callers.count > 1 &&
		    sighting.word_at_sp == callers.frames[1].address)
			truth = on_top(at, without_top(callers));
		else
			truth = on_top(at, callers);
		judge_sighting(&sighting, &truth);
		last_hit = at;
	}
	if (result->stacks == judged)
		skip("no instruction of %s was hit", code.name);
}
