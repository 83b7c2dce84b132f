/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From a page of the current process to its file, with no lock and no reference. Another thread can
 * unmap and free the page meanwhile, so what was read counts only if the page was mapped before and
 * after. Then the file was open, and RCU keeps its inode until the walk ends.
 */
#ifndef CALLCHAIN_FIX_PAGE_OWNER_H
#define CALLCHAIN_FIX_PAGE_OWNER_H

#include <linux/mm.h>

#include <callchain_fix/compat.h>

/* The low bits of page->mapping mark what is no address_space. */
#define MAPPING_FLAGS 3

/* @mapping is NULL unless the page is that file's own. */
struct page_owner {
	struct address_space *mapping;
	pgoff_t index;
	bool is_anonymous;
};

static __always_inline const struct page *read_page_owner(struct page_owner *owner,
							  unsigned long pfn)
{
	struct page *page = pfn_to_page(pfn), *head = compound_head(page);

	owner->mapping = READ_ONCE(head->mapping);
	owner->index = READ_ONCE(HEAD_INDEX(head)) + (page - head);
	/* The page's entry must be read again after the page. */
	smp_rmb();
	return head;
}

static __always_inline void confirm_page_owner(struct page_owner *owner, unsigned long pfn,
					       const struct page *head, bool still_mapped)
{
	/* A page that was freed and mapped again has passed through another owner's hands. */
	smp_rmb();
	owner->is_anonymous = (unsigned long)owner->mapping & MAPPING_FLAGS;
	if (owner->is_anonymous || !still_mapped || READ_ONCE(head->mapping) != owner->mapping ||
	    compound_head(pfn_to_page(pfn)) != head)
		owner->mapping = NULL;
}

#endif
