// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing N to the parameter `depth` calls innermost(), which sleeps unless `sleeps` is off,
 * under N nested calls of recurse().
 */
#include <linux/delay.h>
#include <linux/module.h>

static bool sleeps = true;
module_param(sleeps, bool, 0);

static noinline void innermost(void)
{
	if (sleeps)
		msleep(20);
}

void recurse(unsigned int calls);

noinline void recurse(unsigned int calls)
{
	if (calls > 1)
		recurse(calls - 1);
	else
		innermost();
	/* Keeps the calls from becoming jumps. */
	asm volatile("nop" ::: "memory");
	/* 5.15's frame-pointer unwinder warns in a kretprobe whose caller has no locals. */
	asm volatile("" :: "m" (calls));
}

/* Kernels differ in how a kprobe event may name a module's function. */
static unsigned long address = (unsigned long)recurse;
module_param(address, ulong, 0400);

static int set_depth(const char *text, const struct kernel_param *parameter)
{
	u8 calls;
	int err = kstrtou8(text, 10, &calls);

	if (!err)
		recurse(calls);
	return err;
}

module_param_call(depth, set_depth, NULL, NULL, 0200);
MODULE_DESCRIPTION("Real recursion in the kernel");
MODULE_LICENSE("GPL");
