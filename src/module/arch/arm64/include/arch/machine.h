/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/arch.h for arm64. */
#ifndef CALLCHAIN_FIX_ARM64_MACHINE_H
#define CALLCHAIN_FIX_ARM64_MACHINE_H

#include <linux/mm.h>

#include <callchain_fix/arch.h>
#include <callchain_fix/compat.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/symbols.h>

/* What the kernel's walks ask of a frame record: 16 in older kernels, later 8. */
extern unsigned int record_alignment;

bool in_guest(struct pt_regs *regs);

/* The kernel's own image lies among the modules and the generated code. */
static inline bool in_module_space(unsigned long address)
{
	return !between_symbols(SYMBOL_TEXT_START, SYMBOL_TEXT_END, address);
}

/* The ASID with its generation, which is not given out twice. */
static inline u64 address_space_id(const struct mm_struct *mm)
{
	return atomic64_read(&mm->context.id);
}

/* The processors flush for themselves and nothing counts it, so each walk gets a new number. */
static inline u64 unmap_count(struct mm_struct *mm, u64 last_generation)
{
	return last_generation + 1;
}

/* There is one for 64-bit processes. */
static inline unsigned long vdso_id(const struct mm_struct *mm)
{
	return 0;
}

/* MDSCR_EL1.MDE, whose name differs between kernels. */
#define BREAKPOINTS_ENABLED BIT(15)

static inline bool interrupts_are_on(void)
{
	return !irqs_disabled();
}

/*
 * The kernel steps over a hardware breakpoint with interrupts on. A pending one comes first, and
 * the breakpoint then hits again. While the CPU has one, any debug exception counts as such.
 */
static inline bool interrupt_repeats_sample(void)
{
	return read_sysreg(daif) & PSR_D_BIT && read_sysreg(mdscr_el1) & BREAKPOINTS_ENABLED;
}

/*
 * A uretprobe's record has the sp that its function was entered with. That lies above the slot, and
 * not above the caller's frame record.
 */
static inline unsigned long pending_return(const struct return_slots *returns, unsigned long slot,
					   unsigned long fp)
{
	unsigned long entry_sp = slot + sizeof(long);
	unsigned long address = return_slots_next(returns, &entry_sp);

	return fp <= slot || entry_sp <= fp ? address : 0;
}

static inline bool may_swap_context(const struct pt_regs *regs)
{
	return false;
}

#endif
