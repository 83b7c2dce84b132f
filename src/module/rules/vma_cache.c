// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the VMA about a page that is absent or private. Its lock costs a timer sample an interrupt,
 * so each CPU keeps the last answers.
 */
#include <arch/machine.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/page_owner.h>
#include <callchain_fix/vma_lock.h>

#define VMA_WORK 8
#define MAX_WITNESS_PROBES 32
#define WITNESS_WORK (MAX_WITNESS_PROBES / 2)
/* One fault maps this much of a file. */
#define FAULT_AROUND_SIZE (16 * PAGE_SIZE)

const struct cached_vma *recall_vma(const struct table_finder *tables, unsigned long address)
{
	const struct cached_vma *vma;

	for (vma = tables->vmas; vma < tables->vmas + CACHED_VMAS; vma++)
		if (vma->stamp == tables->stamp && is_within(vma->range, address))
			return time_before(jiffies, vma->expires) ? vma : NULL;
	return NULL;
}

/* The entry that recall_vma() would find, the first that has expired, or else the oldest. */
static struct cached_vma *entry_for(struct table_finder *tables, unsigned long address)
{
	struct cached_vma *vma, *expired = NULL;

	for (vma = tables->vmas; vma < tables->vmas + CACHED_VMAS; vma++) {
		if (vma->stamp == tables->stamp && is_within(vma->range, address))
			return vma;
		if (!expired && !time_in_range(vma->expires, jiffies, jiffies + HZ))
			expired = vma;
	}
	return expired ?: &tables->vmas[tables->oldest_vma++ % CACHED_VMAS];
}

static unsigned long find_witness(const struct cached_vma *vma)
{
	const unsigned long stride =
		ALIGN(DIV_ROUND_UP(vma->range.size, MAX_WITNESS_PROBES), FAULT_AROUND_SIZE);
	struct page_owner owner;
	unsigned long page;

	for (page = vma->range.start; is_within(vma->range, page); page += stride) {
		user_page_owner(page, &owner);
		if (owner.mapping == vma->mapping)
			return page;
	}
	return 0;
}

static void describe(struct cached_vma *cached, const struct vm_area_struct *vma)
{
	cached->range = (struct address_range){ vma->vm_start, vma->vm_end - vma->vm_start };
	cached->expires = jiffies + HZ;
	cached->is_executable = vma->vm_flags & VM_EXEC;
	cached->mapping = cached->is_executable && vma->vm_file ? vma->vm_file->f_mapping : NULL;
	cached->bias = vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);
	cached->witness = 0;
}

const struct cached_vma *look_up_vma(struct rule_finder *finder, unsigned long address,
				     enum shortage if_denied)
{
	struct table_finder *tables = &finder->tables;
	struct cached_vma *cached = NULL;
	struct vm_area_struct *vma;

	if (!tables->cache || !may_work(finder, VMA_WORK) || !try_lock_vmas()) {
		finder->context->starved |= if_denied;
		return NULL;
	}
	vma = sampled_vma(current->mm, address);
	if (vma) {
		cached = entry_for(tables, address);
		cached->stamp = tables->stamp;
		describe(cached, vma);
	}
	unlock_vmas();
	if (cached && cached->mapping && may_work(finder, WITNESS_WORK))
		cached->witness = find_witness(cached);
	return cached;
}
