/* SPDX-License-Identifier: GPL-2.0-only */
/* Many reads of the current process for the price of one check. Preemption must be off. */
#ifndef CALLCHAIN_FIX_USER_READS_H
#define CALLCHAIN_FIX_USER_READS_H

#include <linux/uaccess.h>

#include <callchain_fix/machine.h>

/*
 * An NMI may find another process's memory loaded, and the kernel's test for that is not exported.
 * So one byte at @address is first read in the kernel's way, into @scratch. Nothing that this has
 * interrupted can switch the memory before user_reads_end(). No function may be called until then.
 */
static __always_inline bool user_reads_begin(unsigned long address, void *scratch)
{
	if (!read_user(scratch, address, 1))
		return false;
	pagefault_disable();
	if (user_access_begin((void __user *)address, 1))
		return true;
	pagefault_enable();
	return false;
}

static __always_inline void user_reads_end(void)
{
	user_access_end();
	pagefault_enable();
}

#endif
