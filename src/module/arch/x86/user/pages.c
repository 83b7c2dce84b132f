// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the page tables about a user address, without a lock. They are not freed while interrupts
 * are off, though a page can be. The kernel's accessors would be paravirtual calls.
 */
#include <linux/highmem.h>

#include <arch/machine.h>
#include <callchain_fix/page_owner.h>

#define INDEX_BITS ilog2(PTRS_PER_PTE)
#define USER_PAGE (_PAGE_PRESENT | _PAGE_USER)

static __always_inline pteval_t read_entry(const pteval_t *table, unsigned long address,
					   unsigned int shift)
{
	const pteval_t *place = &table[address >> shift & (PTRS_PER_PTE - 1)];
	pteval_t entry = READ_ONCE(*place);

	/* With PAE that was two reads, between which the entry may have changed. */
	return sizeof(entry) == sizeof(long) || entry == READ_ONCE(*place) ? entry : 0;
}

static __always_inline pteval_t read_below(pteval_t parent, unsigned long address,
					   unsigned int shift)
{
	const phys_addr_t table = parent & PTE_PFN_MASK;
	pteval_t *mapped, entry;

	if (!IS_ENABLED(CONFIG_HIGHPTE))
		return read_entry(__va(table), address, shift);
	mapped = kmap_atomic(pfn_to_page(PHYS_PFN(table)));
	entry = read_entry(mapped, address, shift);
	kunmap_atomic(mapped);
	return entry;
}

/* The last entry on the way to an address, which maps 2^@shift bytes, and the one before it. */
struct leaf {
	pteval_t entry, parent;
	unsigned int shift;
};

static __always_inline bool descend(struct leaf *leaf, unsigned long address, unsigned int shift)
{
	if (unlikely((leaf->entry & (_PAGE_PRESENT | _PAGE_PSE)) != _PAGE_PRESENT))
		return false;
	*leaf = (struct leaf){ read_below(leaf->entry, address, shift), leaf->entry, shift };
	return true;
}

static __always_inline struct leaf find_leaf(unsigned long address)
{
	struct leaf leaf = { .shift = PGDIR_SHIFT };
	const bool five_levels = leaf.shift > PAGE_SHIFT + 3 * INDEX_BITS;
	int level;

	leaf.entry = read_entry((pteval_t *)current->mm->pgd, address, leaf.shift);
	if (five_levels && !descend(&leaf, address, PAGE_SHIFT + 3 * INDEX_BITS))
		return leaf;
#pragma GCC unroll 3
	for (level = min(CONFIG_PGTABLE_LEVELS, 4) - 2; level >= 0; level--)
		if (!descend(&leaf, address, PAGE_SHIFT + level * INDEX_BITS))
			break;
	return leaf;
}

static __always_inline enum page_kind kind_of(pteval_t entry)
{
	if ((entry & USER_PAGE) != USER_PAGE)
		return PAGE_IS_ABSENT;
	if (entry & (_PAGE_PCD | _PAGE_PWT))
		return PAGE_IS_DEVICE;
	return entry & _PAGE_NX ? PAGE_IS_DATA : PAGE_IS_CODE;
}

static __always_inline void find_owner(struct page_owner *owner, const struct leaf *leaf,
				       unsigned long address)
{
	unsigned long pfn = PHYS_PFN(leaf->entry & PTE_PFN_MASK);
	const struct page *head;

	if (leaf->entry & _PAGE_SPECIAL)
		return;
	if (unlikely(leaf->shift != PAGE_SHIFT)) {
		const unsigned long pages = BIT(leaf->shift - PAGE_SHIFT);

		pfn = (pfn & -pages) | (PHYS_PFN(address) & (pages - 1));
		if (!leaf->parent || !pfn_valid(pfn))
			return;
	}
	head = read_page_owner(owner, pfn);
	confirm_page_owner(owner, pfn, head,
			   !((read_below(leaf->parent, address, leaf->shift) ^ leaf->entry) &
			     ~(pteval_t)_PAGE_ACCESSED));
}

static __always_inline enum page_kind look_at_page(unsigned long address, struct page_owner *owner)
{
	enum page_kind kind;
	struct leaf leaf;
	bool interrupts;

	if (address >= TASK_SIZE_MAX)
		return PAGE_IS_ABSENT;
	/* Under Xen PV the tables hold the hypervisor's page numbers, so the read has to tell. */
	if (cpu_feature_enabled(X86_FEATURE_XENPV))
		return PAGE_IS_CODE;

	interrupts = native_save_fl() & X86_EFLAGS_IF;
	native_irq_disable();
	leaf = find_leaf(address);
	kind = kind_of(leaf.entry);
	if (owner && kind == PAGE_IS_CODE)
		find_owner(owner, &leaf, address);
	if (interrupts)
		native_irq_enable();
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
