// SPDX-License-Identifier: GPL-2.0-only
/* Plays the other tracer: sets kprobes, and finds the code that they patch in. */
#include "kprobes.h"
#include "triggers.h"

#define PATCH_SIZE 5
#define ENDBR_SIZE 4
#define A64_BTI_C 0xd503245f
#define A64_BL 0x25

int kprobe_set(uint64_t address, bool on_return)
{
	struct perf_event_attr attr = kprobe_event(address, on_return);

	return event_open(&attr, THIS_TASK, on_return ? "open a kretprobe" : "open a kprobe");
}

#ifdef __aarch64__

uint64_t patched_destination(uint64_t end)
{
	uint32_t word = kernel_word(end - sizeof(word));

	return word >> 26 == A64_BL ? end - sizeof(word) + ((int32_t)(word << 6) >> 4) : 0;
}

bool patch_is_jump(uint64_t end)
{
	return false;
}

uint64_t after_patch_site(struct symbol function)
{
	bool has_landing_pad = (uint32_t)kernel_word(function.start) == A64_BTI_C;

	return function.start + (2 + has_landing_pad) * sizeof(uint32_t);
}

#else

uint64_t patched_destination(uint64_t end)
{
	uint64_t bytes = kernel_word(end - PATCH_SIZE);

	if ((uint8_t)bytes != 0xe8 && (uint8_t)bytes != 0xe9)
		return 0;
	return (unsigned long)(end + (int32_t)(bytes >> 8));
}

bool patch_is_jump(uint64_t end)
{
	return (uint8_t)kernel_word(end - PATCH_SIZE) == 0xe9;
}

uint64_t after_patch_site(struct symbol function)
{
	struct sighting sighting;
	bool has_endbr = sight_at(function.start + ENDBR_SIZE, &sighting);

	return function.start + (has_endbr ? ENDBR_SIZE : 0) + PATCH_SIZE;
}

#endif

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
		fail("the breakpoint was never hit");
	judge_sighting(&sighting, &pending->truth);
}
