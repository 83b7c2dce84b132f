// SPDX-License-Identifier: GPL-2.0-only
/* A livepatch after which perf gives no user frames. */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/perf_event.h>

static void store_nothing(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
}

static struct klp_func functions[] = {
	{ .old_name = "perf_callchain_user", .new_func = store_nothing }, {}
};

static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init hotfix_init(void)
{
	return klp_enable_patch(&patch);
}

static void __exit hotfix_exit(void)
{
}

module_init(hotfix_init);
module_exit(hotfix_exit);
MODULE_DESCRIPTION("A livepatch of a function that callchain_fix wraps");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");
