// SPDX-License-Identifier: GPL-2.0-only
/* Loads and unloads callchain_fix. */
#include <linux/module.h>

#include <callchain_fix/fixups.h>
#include <callchain_fix/hooks.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/symbols.h>
#include <callchain_fix/sysfs.h>

static int __init callchain_fix_init(void)
{
	int err = symbols_init();

	if (err)
		return err;
	kernel_walk_init();

	err = wrappers_init();
	if (err)
		return err;

	err = sysfs_files_init();
	if (err)
		goto exit_wrappers;

	err = fixups_init();
	if (err)
		goto exit_hooks;
	return 0;

exit_hooks:
	hooks_exit();
	sysfs_files_exit();
exit_wrappers:
	wrappers_exit();
	return err;
}

static void __exit callchain_fix_exit(void)
{
	fixups_exit();
	sysfs_files_exit();
	wrappers_exit();
}

module_init(callchain_fix_init);
module_exit(callchain_fix_exit);

MODULE_DESCRIPTION("Repairs the stacks that the kernel gives to perf and BPF");
MODULE_VERSION(CALLCHAIN_FIX_VERSION);
MODULE_LICENSE("GPL");
