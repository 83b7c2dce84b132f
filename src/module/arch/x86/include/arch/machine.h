/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/arch.h for x86, and what only its own code needs. */
#ifndef CALLCHAIN_FIX_X86_MACHINE_H
#define CALLCHAIN_FIX_X86_MACHINE_H

#include <linux/mm.h>
#include <linux/signal.h>
#include <asm/text-patching.h>
#include <asm/ucontext.h>

#include <arch/code.h>
#include <callchain_fix/arch.h>
#include <callchain_fix/compat.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/symbols.h>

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

/* The usual test is a paravirtual call. Xen PV keeps the flag elsewhere, so there it says no. */
static inline bool interrupts_are_on(void)
{
	return native_save_fl() & X86_EFLAGS_IF && !cpu_feature_enabled(X86_FEATURE_XENPV);
}

static inline bool interrupt_repeats_sample(void)
{
	return false;
}

static __always_inline u64 address_space_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

/* The flush that counts this comes before the page, or the VMA that held its file, is given up. */
static __always_inline u64 unmap_count(struct mm_struct *mm, u64 last_generation)
{
	return atomic64_read(&mm->context.tlb_gen);
}

static inline unsigned long vdso_id(const struct mm_struct *mm)
{
	return (unsigned long)mm->context.vdso_image;
}

/* A 64-bit signal frame begins with these flags. */
static __always_inline bool may_begin_signal_frame(unsigned long first_word)
{
#ifdef CONFIG_X86_64
	return (first_word | UC_FP_XSTATE) ==
	       (UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS);
#else
	return true;
#endif
}

/* swapcontext() has just set the signal mask, whose size is still in the system call's register. */
static __always_inline bool may_swap_context(const struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	return regs->r10 == sizeof(sigset_t);
#else
	return false;
#endif
}

/* A KVM guest gets no chain. */
static __always_inline bool in_guest(struct pt_regs *regs)
{
	unsigned long mode = static_call(call_guest_flags)(regs) & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* A uretprobe's record names the slot itself. */
static inline unsigned long pending_return(const struct return_slots *returns, unsigned long slot,
					   unsigned long fp)
{
	return return_slots_find(returns, slot);
}

bool is_executable(unsigned long kernel_address);
/* @ip must be kernel text or lie in module space. Bytes on an unmapped page read as a trap. */
bool read_kernel_code(struct code_window *code, unsigned long ip);

#endif
