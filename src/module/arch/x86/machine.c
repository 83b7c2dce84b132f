// SPDX-License-Identifier: GPL-2.0-only
/* x86 page tables, segments and uprobes, as far as the walks depend on them. */
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <asm/vdso.h>

#include <arch/machine.h>

#define SAVED(name) offsetof(struct pt_regs, name)
#define INT3 0xcc
#define PUSH_BP 0x55
#define ENDBR32_BIT BIT(24)
/*
 * A 32-bit kernel may have no NX bit, but its generated code is read-only. The third bit of the
 * cache mode is left out: in that place a large page has its size.
 */
#define NEVER_ON_CODE \
	(_PAGE_NX | _PAGE_PCD | _PAGE_PWT | (IS_ENABLED(CONFIG_X86_32) ? _PAGE_RW : 0))

void trap_registers(struct registers *regs, const struct pt_regs *trap)
{
	/* Where each is saved, in the order of enum gpr. */
	static const u8 offsets[] = {
		SAVED(ax), SAVED(cx), SAVED(dx), SAVED(bx), SAVED(sp), SAVED(bp), SAVED(si),
		SAVED(di),
#ifdef CONFIG_X86_64
		SAVED(r8), SAVED(r9), SAVED(r10), SAVED(r11), SAVED(r12), SAVED(r13), SAVED(r14),
		SAVED(r15),
#endif
	};
	unsigned int reg;

#pragma GCC unroll 16
	for (reg = 0; reg < ARRAY_SIZE(offsets); reg++)
		regs->value[reg] = *(const unsigned long *)((const void *)trap + offsets[reg]);
	regs->known = BIT(ARRAY_SIZE(offsets)) - 1;
}

void user_registers(struct registers *regs, struct pt_regs *trap)
{
	trap_registers(regs, trap);
	if (user_64bit_mode(trap))
		return;
	regs->value[GPR_SP] = (u32)trap->sp;
	regs->value[GPR_FP] = (u32)trap->bp;
}

const void *vdso_image_of(struct vm_area_struct *vma, size_t *size)
{
	const mm_context_t *context = &vma->vm_mm->context;

	if (!context->vdso_image || vma->vm_start != (unsigned long)context->vdso)
		return NULL;
	*size = context->vdso_image->size;
	return context->vdso_image->data;
}

bool is_executable(unsigned long kernel_address)
{
	unsigned int level;
	pte_t *entry = lookup_address(kernel_address, &level);

	return entry && (pte_flags(*entry) & (_PAGE_PRESENT | NEVER_ON_CODE)) == _PAGE_PRESENT;
}

bool is_ordinary_memory(const void *address)
{
	unsigned int level;
	unsigned long pfn;
	pte_t *entry;

	if (!is_vmalloc_addr(address))
		return virt_addr_valid(address);
	entry = lookup_address((unsigned long)address, &level);
	if (!entry || level != PG_LEVEL_4K ||
	    (pte_flags(*entry) & (_PAGE_PRESENT | _PAGE_CACHE_MASK)) != _PAGE_PRESENT)
		return false;
	/* pte_pfn() would be a paravirtual call. */
	pfn = PHYS_PFN(native_pte_val(*entry) & PTE_PFN_MASK);
	return pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn));
}

bool read_kernel_code(struct code_window *code, unsigned long ip)
{
	unsigned long start = ip - CODE_BEFORE, end = ip + CODE_AFTER, page = ip & PAGE_MASK;

	code->ip = ip;
	if (!copy_from_kernel_nofault(code->bytes, (void *)start, sizeof(code->bytes)))
		return true;

	/* Generated code may begin or end next to a guard page. */
	memset(code->bytes, INT3, sizeof(code->bytes));
	start = max(start, page);
	end = min(end, page + PAGE_SIZE);
	return !copy_from_kernel_nofault(code->bytes + CODE_BEFORE - (ip - start), (void *)start,
					 end - start);
}

/* Not for vm86, segments that may have a base, or a width that the kernel mistakes. */
unsigned int user_word_size(struct pt_regs *regs)
{
	if (regs->flags & (X86_VM_MASK | PERF_EFLAGS_VM) || stock_walks_other_width(regs))
		return 0;
	if (user_64bit_mode(regs))
		return sizeof(u64);
	return HAS_32_BIT_PROCESSES && (u16)regs->cs == USER_32_CS &&
	       (u16)regs->ss == __USER_DS ? sizeof(u32) : 0;
}

/* The kernel's own test also takes the no-op with which it seals a function. */
static bool is_landing_pad(u32 insn)
{
#ifdef CONFIG_X86_KERNEL_IBT
	return (insn & ~ENDBR32_BIT) == gen_endbr() || insn == gen_endbr_poison();
#else
	return false;
#endif
}

bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs)
{
	u32 insn;

	if (copy_from_kernel_nofault(&insn, probe->insn, sizeof(insn)))
		return false;
	return (u8)insn == PUSH_BP || (user_64bit_mode(regs) && is_landing_pad(insn));
}
