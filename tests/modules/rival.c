// SPDX-License-Identifier: GPL-2.0-only
/* Takes the functions that match a pattern as a livepatch does, and changes nothing. */
#include <linux/ftrace.h>
#include <linux/module.h>

static char *functions = "";
module_param(functions, charp, 0444);

/* The callback's parameters differ between kernels. */
static void notrace ignore(void)
{
}

static struct ftrace_ops ops = {
	.func = (void *)ignore,
	.flags = FTRACE_OPS_FL_IPMODIFY |
		 (IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_REGS) ? FTRACE_OPS_FL_SAVE_REGS : 0),
};

static int __init rival_init(void)
{
	return ftrace_set_filter(&ops, functions, strlen(functions), 1) ?:
	       register_ftrace_function(&ops);
}

static void __exit rival_exit(void)
{
	unregister_ftrace_function(&ops);
	ftrace_set_filter(&ops, NULL, 0, 1);
}

module_init(rival_init);
module_exit(rival_exit);
MODULE_DESCRIPTION("A rival for the hooks of callchain_fix");
MODULE_LICENSE("GPL");
