/* SPDX-License-Identifier: GPL-2.0-only */
/* What the walks need to know about the machine's registers and address space. */
#ifndef CALLCHAIN_FIX_MACHINE_H
#define CALLCHAIN_FIX_MACHINE_H

#include <linux/pgtable.h>
#include <linux/ptrace.h>

#include <callchain_fix/code.h>
#include <callchain_fix/scan.h>
#include <callchain_fix/symbols.h>

struct arch_uprobe;

/* Modules and all generated code live here. */
static inline bool in_module_space(unsigned long address)
{
	return address >= MODULES_VADDR && address < MODULES_END;
}

/* Refuses kernel addresses, absent pages, and while another process's memory is loaded. */
static inline bool read_user(void *to, unsigned long from, size_t size)
{
	return !static_call(stock_copy_from_user)(to, (const void __user *)from, size);
}

void trap_registers(struct registers *regs, const struct pt_regs *trap);

bool is_executable(unsigned long kernel_address);
/* Whether reading it, without faults, cannot reach a device. */
bool is_ordinary_memory(const void *address);
/* @ip must be kernel text or lie in module space. Bytes on an unmapped page read as a trap. */
bool read_kernel_code(struct code_window *code, unsigned long ip);

/* 8 or 4, or 0 for vm86, segments that may have a base, and a width that the kernel mistakes. */
unsigned int user_word_size(struct pt_regs *regs);
/* Whether the kernel's own walk takes this uprobe for the entry of a function. */
bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs);

#endif
