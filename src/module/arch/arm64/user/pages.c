// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the page tables about a user address, without a lock. They are not freed while interrupts
 * are off, and no page is touched.
 */
#include <linux/pgtable.h>

#include <arch/machine.h>

/* The entry that maps @address, of whatever level, or an empty one. */
static pte_t last_entry(unsigned long address)
{
	pgd_t *pgd_place = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgd_place);
	p4d_t *p4d_place, p4d;
	pud_t *pud_place, pud;
	pmd_t pmd;

	if (!pgd_present(pgd))
		return __pte(0);
	p4d_place = p4d_offset_lockless(pgd_place, pgd, address);
	p4d = READ_ONCE(*p4d_place);
	if (!p4d_present(p4d))
		return __pte(0);
	pud_place = pud_offset_lockless(p4d_place, p4d, address);
	pud = READ_ONCE(*pud_place);
	/* With 64 KiB pages, pud_table() is true even of an empty entry. */
	if (!pud_present(pud) || !pud_table(pud))
		return pud_pte(pud);
	pmd = READ_ONCE(*pmd_offset_lockless(pud_place, pud, address));
	if (!pmd_table(pmd))
		return pmd_pte(pmd);
	return READ_ONCE(*pte_offset_kernel(&pmd, address));
}

enum page_kind user_page_kind(unsigned long address)
{
	unsigned long flags;
	pteval_t type;
	pte_t entry;

	if (address >= TASK_SIZE_MAX)
		return PAGE_IS_ABSENT;
	raw_local_irq_save(flags);
	entry = last_entry(address);
	raw_local_irq_restore(flags);

	if (!pte_valid(entry))
		return PAGE_IS_ABSENT;
	type = pte_val(entry) & PTE_ATTRINDX_MASK;
	if (type != PTE_ATTRINDX(MT_NORMAL) && type != PTE_ATTRINDX(MT_NORMAL_TAGGED))
		return PAGE_IS_DEVICE;
	return pte_user_exec(entry) ? PAGE_IS_CODE : PAGE_IS_DATA;
}
