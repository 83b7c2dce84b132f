// SPDX-License-Identifier: GPL-2.0-only
/* Loads and unloads callchain_fix. */
#include <generated/utsrelease.h>
#include <linux/module.h>
#include <linux/utsname.h>

#include <callchain_fix/accounting.h>
#include <callchain_fix/fixups.h>
#include <callchain_fix/hooks.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/symbols.h>
#include <callchain_fix/sysfs.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/workspace.h>

static int __init callchain_fix_init(void)
{
	int err;

	guard_trace_event();
	/* With CONFIG_MODVERSIONS the kernel compares only what it exports. */
	if (!sysfs_streq(init_utsname()->release, UTS_RELEASE)) {
		pr_err("not loaded: it was built for kernel " UTS_RELEASE "; rebuild it for %s\n",
		       init_utsname()->release);
		return -ENOEXEC;
	}
	if (NMI_STACK_IS_SMALL) {
		pr_err("not loaded: this kernel's NMI stack of 4 KiB is too small; update it\n");
		return -EOPNOTSUPP;
	}

	err = symbols_init();
	if (err)
		return err;
	err = IS_ENABLED(CONFIG_X86_64) ? test_ftrace_copies() : 0;
	if (err)
		return err;
	kernel_walk_init();

	err = workspaces_init();
	if (err)
		return err;

	err = sysfs_files_init();
	if (err)
		goto exit_workspaces;

	err = fixups_init();
	if (err)
		goto exit_hooks;
	return 0;

exit_hooks:
	hooks_exit();
	sysfs_files_exit();
	tables_exit();
exit_workspaces:
	workspaces_exit();
	return err;
}

static void __exit callchain_fix_exit(void)
{
	fixups_exit();
	sysfs_files_exit();
	tables_exit();
	workspaces_exit();
}

module_init(callchain_fix_init);
module_exit(callchain_fix_exit);

MODULE_DESCRIPTION("Repairs the stacks that the kernel gives to perf and BPF");
MODULE_VERSION(CALLCHAIN_FIX_VERSION);
MODULE_LICENSE("GPL");
