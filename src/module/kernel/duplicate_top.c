// SPDX-License-Identifier: GPL-2.0-only
/*
 * duplicate_top: at a tracepoint the sampled address is also the first one that the unwinder
 * finds, and older kernels store both. Only that one frame is dropped, so recursion stays.
 */
#include <callchain_fix/kernel_walk.h>

bool duplicate_top_drops(struct kernel_walk *walk)
{
	if (!fixup_on(walk->context, FIXUP_DUPLICATE_TOP))
		return false;
	fixup_repaired(walk->context, FIXUP_DUPLICATE_TOP);
	return true;
}
