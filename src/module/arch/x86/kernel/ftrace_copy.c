// SPDX-License-Identifier: GPL-2.0-only
/*
 * With retbleed=stuff, ftrace's code counts calls at an address that is relative to itself. Some
 * kernels copy that code into each trampoline as it is, and crash at the first traced call.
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

int __init test_ftrace_copies(void)
{
	static struct ftrace_ops ops = { .func = never_called };
	static char function[] __initdata = "get_perf_callchain";
	const unsigned long original = symbol_addresses[SYMBOL_FTRACE_CALLER];
	const unsigned long counter = original ? counter_of(original) : 0;
	int err;

	if (!IS_ENABLED(CONFIG_CALL_THUNKS) || !counter)
		return 0;
	/* The two filters leave no function, so the trampoline is made and never runs. */
	err = ftrace_set_filter(&ops, function, strlen(function), 1) ?:
	      ftrace_set_notrace(&ops, function, strlen(function), 1) ?:
	      register_ftrace_function(&ops);
	if (!err) {
		if (!ops.trampoline)
			err = -ENOMEM;
		else if (counter_of(ops.trampoline) != counter)
			err = -EOPNOTSUPP;
		unregister_ftrace_function(&ops);
	}
	ftrace_set_filter(&ops, NULL, 0, 1);
	ftrace_set_notrace(&ops, NULL, 0, 1);

	if (err == -EOPNOTSUPP)
		pr_err("not loaded: with retbleed=stuff this kernel's ftrace crashes; update it\n");
	else if (err)
		pr_err("not loaded: cannot make an ftrace trampoline " ERROR_FORMAT "\n",
		       ERROR_VALUE(err));
	return err;
}
