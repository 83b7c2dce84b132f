// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the page tables about a user address, without a lock. They are not freed while interrupts
 * are off, and no page is touched. The kernel's accessors would be paravirtual calls.
 */
#include <linux/highmem.h>

#include <arch/machine.h>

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

enum page_kind user_page_kind(unsigned long address)
{
	unsigned int shift = PGDIR_SHIFT;
	bool interrupts;
	pteval_t entry;

	if (address >= TASK_SIZE_MAX)
		return PAGE_IS_ABSENT;
	/* Under Xen PV the tables hold the hypervisor's page numbers, so the read has to tell. */
	if (cpu_feature_enabled(X86_FEATURE_XENPV))
		return PAGE_IS_CODE;

	interrupts = native_save_fl() & X86_EFLAGS_IF;
	native_irq_disable();
	entry = read_entry((pteval_t *)current->mm->pgd, address, shift);
	while (shift > PAGE_SHIFT && (entry & (_PAGE_PRESENT | _PAGE_PSE)) == _PAGE_PRESENT) {
		shift -= INDEX_BITS;
		entry = read_below(entry, address, shift);
	}
	if (interrupts)
		native_irq_enable();

	if ((entry & USER_PAGE) != USER_PAGE)
		return PAGE_IS_ABSENT;
	if (entry & (_PAGE_PCD | _PAGE_PWT))
		return PAGE_IS_DEVICE;
	return entry & _PAGE_NX ? PAGE_IS_DATA : PAGE_IS_CODE;
}
