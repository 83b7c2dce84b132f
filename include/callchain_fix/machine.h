/* SPDX-License-Identifier: GPL-2.0-only */
/* What the walks need to know about the machine's registers and address space. */
#ifndef CALLCHAIN_FIX_MACHINE_H
#define CALLCHAIN_FIX_MACHINE_H

#include <linux/mm.h>
#include <linux/pgtable.h>
#include <linux/ptrace.h>
#include <linux/signal.h>
#include <asm/text-patching.h>
#include <asm/ucontext.h>

#include <callchain_fix/code.h>
#include <callchain_fix/compat.h>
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

/*
 * Checks the range, also against speculation. @limit is TASK_SIZE_MAX, which is slow to compute.
 * The page there is never mapped, so the words after @pointer may be read in order.
 */
static __always_inline bool user_pointer(const unsigned long __user **pointer,
					 unsigned long address, unsigned long limit)
{
	bool inside;

	asm("cmp %[limit], %[address]; cmovae %[limit], %[address]"
	    : [address] "+r"(address), "=@ccb"(inside) : [limit] "rm"(limit));
	*pointer = (void __user *)address;
	return likely(inside);
}

/* Never that of another address space, even one that has gone. */
static __always_inline u64 address_space_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

/* Whether user_word_size() is 8, and no pointer beyond TASK_SIZE_MAX can be read by its tag. */
static __always_inline bool is_plain_64_bit(struct pt_regs *regs)
{
	return !(regs->flags & PERF_EFLAGS_VM) && user_64bit_mode(regs) &&
	       !stock_walks_other_width(regs) && untagged_addr((unsigned long)LONG_MAX) == LONG_MAX;
}

/* A 64-bit frame begins with its flags, a 32-bit one with what the handler may overwrite. */
static __always_inline bool may_begin_signal_frame(unsigned long first_word, unsigned int word_size)
{
	const unsigned long all = UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS;

	return word_size != sizeof(long) || (first_word | UC_FP_XSTATE) == all;
}

/* @before holds the bytes that precede an address. */
static __always_inline bool ends_with_direct_call(unsigned long before)
{
	u8 opcode = before >> BITS_PER_BYTE * (sizeof(before) - CALL_INSN_SIZE);

	return opcode == CALL_INSN_OPCODE;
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
