// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which kernels that count calls, for retbleed=stuff, crash under the cases. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "call_counting.h"
#include "kprobes.h"

#define RETBLEED_STATE "/sys/devices/system/cpu/vulnerabilities/retbleed"
/* sarq $5,%gs:distance(%rip) */
#define RELATIVE_COUNTER 0x3dc14865
#define RELATIVE_COUNTER_SIZE 9
#define SEARCHED_BYTES 256
#define ENDBR_AND_CALL_SIZE 9
#define CALL_SIZE 5

static bool counts_calls(void)
{
	FILE *file = fopen(RETBLEED_STATE, "re");
	char state[128];
	bool counts = file && fgets(state, sizeof(state), file) && strstr(state, "Stuffing");

	if (file)
		fclose(file);
	return counts;
}

/* The address that the first such instruction from @start on writes, or 0. */
static uint64_t counter_of(uint64_t start)
{
	for (uint64_t at = start; at < start + SEARCHED_BYTES; at++) {
		uint64_t bytes = kernel_word(at);

		if ((uint32_t)bytes == RELATIVE_COUNTER)
			return at + RELATIVE_COUNTER_SIZE + (int32_t)(bytes >> 32);
	}
	return 0;
}

/* RHEL 10.0 copies that instruction into each of ftrace's trampolines as it is. */
void skip_if_ftrace_crashes(void)
{
	uint64_t counter, unused, trampoline;
	int probe;

	if (!counts_calls())
		return;
	counter = counter_of(symbol_find("ftrace_regs_caller").start);
	if (!counter)
		return;

	unused = symbol_find("kernel_power_off").start;
	probe = kprobe_set(unused, false);
	trampoline = patched_destination(unused + CALL_SIZE) ?:
		     patched_destination(unused + ENDBR_AND_CALL_SIZE);
	if (!trampoline || counter_of(trampoline) != counter)
		skip("with retbleed=stuff this kernel crashes when ftrace is used");
	close(probe);
}

/* The unwinder of RHEL 9 and 6.2 reads the bytes before code, whether or not they are mapped. */
void skip_if_unwinder_crashes(uint64_t address)
{
	if (!(address % getpagesize()) && looks_for_call_thunks() && counts_calls())
		skip("with retbleed=stuff this kernel can crash at a sample at the start of a page");
}
