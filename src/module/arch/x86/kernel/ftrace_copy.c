// SPDX-License-Identifier: GPL-2.0-only
/*
 * With retbleed=stuff, ftrace's code counts calls at an address that is relative to itself. RHEL
 * 10.0 copies that code into each trampoline as it is, and crashes at the first traced call.
 */
#include <arch/machine.h>
#include <arch/probe_code.h>

#define SEARCHED_BYTES 256

/* The address that the first such instruction from @start on writes, or 0. */
static unsigned long __init counter_of(unsigned long start)
{
	u8 bytes[RELATIVE_COUNTER_SIZE];
	unsigned long ip;
	s32 distance;

	for (ip = start; ip < start + SEARCHED_BYTES; ip++) {
		if (copy_from_kernel_nofault(bytes, (void *)ip, sizeof(bytes)))
			break;
		if (memcmp(bytes, RELATIVE_COUNTER, COUNTER_OPCODE_SIZE))
			continue;
		memcpy(&distance, bytes + COUNTER_OPCODE_SIZE, sizeof(distance));
		return ip + sizeof(bytes) + distance;
	}
	return 0;
}

static void never_called(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *regs)
{
}

bool __init ftrace_would_crash(void)
{
	static struct ftrace_ops ops = { .func = never_called };
	static char function[] __initdata = "get_perf_callchain";
	const unsigned long original = symbol_addresses[SYMBOL_FTRACE_CALLER];
	const unsigned long counter = original ? counter_of(original) : 0;
	bool is_sound = false;

	if (!IS_ENABLED(CONFIG_CALL_THUNKS) || !counter)
		return false;
	/* The two filters leave no function, so the trampoline is made and never runs. */
	if (!ftrace_set_filter(&ops, function, strlen(function), 1) &&
	    !ftrace_set_notrace(&ops, function, strlen(function), 1) &&
	    !register_ftrace_function(&ops)) {
		is_sound = !ops.trampoline || counter_of(ops.trampoline) == counter;
		unregister_ftrace_function(&ops);
	}
	ftrace_set_filter(&ops, NULL, 0, 1);
	ftrace_set_notrace(&ops, NULL, 0, 1);
	return !is_sound;
}
