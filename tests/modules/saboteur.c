// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a kernel function return `result` to callchain_fix: at its `nth` call, or at all calls but
 * the first `spared`.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>

static char *function;
static long result;
static unsigned int nth, spared, calls;
module_param(function, charp, 0444);
module_param(result, long, 0444);
module_param(nth, uint, 0644);
module_param(spared, uint, 0444);
module_param(calls, uint, 0644);

static long fail(void)
{
	return result;
}

static int divert(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long caller = *(unsigned long *)regs->sp;
	char name[KSYM_SYMBOL_LEN];

	if (caller < MODULES_VADDR)
		return 0;
	sprint_symbol(name, caller);
	if (!strstr(name, "[callchain_fix") || (++calls != nth && nth) || calls <= spared)
		return 0;
	regs->ip = (unsigned long)fail;
	return 1;
}

/* Only a kprobe that has this handler may change ip. */
static void after(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static struct kprobe probe = { .pre_handler = divert, .post_handler = after };

static int __init saboteur_init(void)
{
	probe.symbol_name = function;
	return register_kprobe(&probe);
}

static void __exit saboteur_exit(void)
{
	unregister_kprobe(&probe);
}

module_init(saboteur_init);
module_exit(saboteur_exit);
MODULE_DESCRIPTION("Injects failures into callchain_fix");
MODULE_LICENSE("GPL");
