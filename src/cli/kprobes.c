// SPDX-License-Identifier: GPL-2.0-only
/* Plays the other tracer: sets kprobes, and finds the code that they patch in. */
#include "kprobes.h"
#include "triggers.h"

#define PATCH_SIZE 5
#define ENDBR_SIZE 4

void kprobe_set(uint64_t address, bool on_return)
{
	struct perf_event_attr attr = kprobe_event(address, on_return);

	event_open(&attr, THIS_TASK, on_return ? "open a kretprobe" : "open a kprobe");
}

uint64_t patched_destination(uint64_t end)
{
	uint64_t bytes = kernel_word(end - PATCH_SIZE);

	return (uint8_t)bytes == 0xe8 || (uint8_t)bytes == 0xe9 ? end + (int32_t)(bytes >> 8) : 0;
}

uint64_t after_patch_site(struct symbol function)
{
	struct sighting sighting;
	bool has_endbr = sight_at(function.start + ENDBR_SIZE, &sighting);

	return function.start + (has_endbr ? ENDBR_SIZE : 0) + PATCH_SIZE;
}

struct pending pending_learn(void)
{
	struct pending pending;

	oracle_use(test_lock);
	pending.truth = callers_of(symbol_find(TRACED_CALLEE));
	pending.address = pending.truth.frames[0].address;
	return pending;
}

void pending_judge(const struct pending *pending)
{
	struct sighting sighting;

	if (!sight_at(pending->address, &sighting))
		skip("the breakpoint was never hit");
	judge_sighting(&sighting, &pending->truth);
}
