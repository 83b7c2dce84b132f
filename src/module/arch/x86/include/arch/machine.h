/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/machine.h for x86, and what only its own code needs. */
#ifndef CALLCHAIN_FIX_X86_MACHINE_H
#define CALLCHAIN_FIX_X86_MACHINE_H

#include <linux/pgtable.h>
#include <linux/signal.h>
#include <asm/text-patching.h>
#include <asm/ucontext.h>

#include <arch/code.h>

#ifdef CONFIG_X86_64
#define USER_32_CS __USER32_CS
#else
#define USER_32_CS __USER_CS
#endif
#define HAS_32_BIT_PROCESSES (IS_ENABLED(CONFIG_X86_32) || IS_ENABLED(CONFIG_IA32_EMULATION))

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
 * On x86-64 the page there is never mapped, so the words after @pointer may be read in order.
 */
static __always_inline bool user_pointer(const unsigned long __user **pointer,
					 unsigned long address, unsigned long limit)
{
	bool inside;

	asm("cmp %[limit], %[address]; cmovae %[limit], %[address]"
	    : [address] "+r"(address), "=@ccb"(inside) : [limit] "rm"(limit));
	/* Elsewhere the kernel begins there. */
	if (IS_ENABLED(CONFIG_X86_32))
		address &= -(unsigned long)inside;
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
#ifdef CONFIG_X86_64
	const unsigned long all = UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS;

	return word_size != sizeof(u64) || (first_word | UC_FP_XSTATE) == all;
#else
	return true;
#endif
}

/* @before holds the bytes that precede an address. */
static __always_inline bool ends_with_direct_call(u64 before)
{
	u8 opcode = before >> BITS_PER_BYTE * (sizeof(before) - CALL_INSN_SIZE);

	return opcode == CALL_INSN_OPCODE;
}

/* A KVM guest gets no chain. */
static __always_inline bool in_guest(struct pt_regs *regs)
{
	unsigned long mode = static_call(call_guest_flags)(regs) & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static inline unsigned long user_return_address(unsigned long word)
{
	return word;
}

static inline bool stock_follows_record(unsigned long fp)
{
	return true;
}

static inline unsigned long next_user_record(unsigned long record, unsigned long saved_fp)
{
	return saved_fp;
}

/* A uretprobe's record names the slot itself. */
static inline unsigned long pending_return(struct return_slots *returns, unsigned long slot,
					   unsigned long fp)
{
	return return_slots_find(returns, slot);
}

bool is_executable(unsigned long kernel_address);
/* @ip must be kernel text or lie in module space. Bytes on an unmapped page read as a trap. */
bool read_kernel_code(struct code_window *code, unsigned long ip);

#endif
