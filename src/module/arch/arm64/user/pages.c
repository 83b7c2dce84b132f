// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the page tables about a user address, without a lock. They are not freed while interrupts
 * are off, though a page can be.
 */
#include <linux/pgtable.h>

#include <arch/machine.h>
#include <callchain_fix/page_owner.h>

/* The entry that maps an address, of whatever level, or an empty one. */
struct leaf {
	pte_t entry;
	const pteval_t *place;
	unsigned long size;
};

static __always_inline struct leaf find_leaf(unsigned long address)
{
	pgd_t *pgd_place = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgd_place);
	p4d_t *p4d_place, p4d;
	pud_t *pud_place, pud;
	pmd_t *pmd_place, pmd;
	pte_t *pte_place;

	if (!pgd_present(pgd))
		return (struct leaf){};
	p4d_place = p4d_offset_lockless(pgd_place, pgd, address);
	p4d = READ_ONCE(*p4d_place);
	if (!p4d_present(p4d))
		return (struct leaf){};
	pud_place = pud_offset_lockless(p4d_place, p4d, address);
	pud = READ_ONCE(*pud_place);
	/* With 64 KiB pages, pud_table() is true even of an empty entry. */
	if (!pud_present(pud) || !pud_table(pud))
		return (struct leaf){ pud_pte(pud), (pteval_t *)pud_place, PUD_SIZE };
	pmd_place = pmd_offset_lockless(pud_place, pud, address);
	pmd = READ_ONCE(*pmd_place);
	if (!pmd_table(pmd))
		return (struct leaf){ pmd_pte(pmd), (pteval_t *)pmd_place, PMD_SIZE };
	pte_place = pte_offset_kernel(&pmd, address);
	return (struct leaf){ READ_ONCE(*pte_place), (pteval_t *)pte_place, PAGE_SIZE };
}

static __always_inline enum page_kind kind_of(pte_t entry)
{
	const pteval_t type = pte_val(entry) & PTE_ATTRINDX_MASK;

	if (!pte_valid(entry))
		return PAGE_IS_ABSENT;
	if (type != PTE_ATTRINDX(MT_NORMAL) && type != PTE_ATTRINDX(MT_NORMAL_TAGGED))
		return PAGE_IS_DEVICE;
	return pte_user_exec(entry) ? PAGE_IS_CODE : PAGE_IS_DATA;
}

static __always_inline void find_owner(struct page_owner *owner, const struct leaf *leaf,
				       unsigned long address)
{
	const unsigned long pfn = pte_pfn(leaf->entry) + PHYS_PFN(address & (leaf->size - 1));
	const struct page *head;

	if (pte_special(leaf->entry) || (leaf->size != PAGE_SIZE && !pfn_valid(pfn)))
		return;
	head = read_page_owner(owner, pfn);
	confirm_page_owner(owner, pfn, head,
			   !((READ_ONCE(*leaf->place) ^ pte_val(leaf->entry)) & ~PTE_AF));
}

static __always_inline enum page_kind look_at_page(unsigned long address, struct page_owner *owner)
{
	enum page_kind kind;
	unsigned long flags;
	struct leaf leaf;

	if (address >= TASK_SIZE_MAX)
		return PAGE_IS_ABSENT;
	raw_local_irq_save(flags);
	leaf = find_leaf(address);
	kind = kind_of(leaf.entry);
	if (owner && kind == PAGE_IS_CODE)
		find_owner(owner, &leaf, address);
	raw_local_irq_restore(flags);
	return kind;
}

enum page_kind user_page_kind(unsigned long address)
{
	return look_at_page(address, NULL);
}

enum page_kind user_page_owner(unsigned long address, struct page_owner *owner)
{
	*owner = (struct page_owner){};
	return look_at_page(address, owner);
}
