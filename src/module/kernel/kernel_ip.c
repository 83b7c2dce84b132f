// SPDX-License-Identifier: GPL-2.0-only
/* kernel_ip: the sampled address tops the stack, even if the unwinder never comes by it. */
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/return_hooks.h>

bool kernel_ip_adds(struct kernel_walk *walk, unsigned long ip)
{
	if (!fixup_on(walk->context, FIXUP_KERNEL_IP))
		return false;

	/* A return hook's trampoline is no caller. The unwinder finds the one that it hides. */
	if (is_return_hook(ip))
		return false;

	fixup_repaired(walk->context, FIXUP_KERNEL_IP);
	return true;
}
