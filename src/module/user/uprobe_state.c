// SPDX-License-Identifier: GPL-2.0-only
/* Reads the current task's uprobe state, and the trampoline address of its process. */
#include <linux/mm_types.h>
#include <linux/uaccess.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/symbols.h>
#include <callchain_fix/uprobe_state.h>

/* The private struct xol_area, in the kernels that have no function to give its address. */
struct old_xol_area {
	wait_queue_head_t waiters;
	atomic_t slots_used;
	unsigned long *slot_bitmap;
	struct vm_special_mapping mapping;
	struct page *pages[2];
	unsigned long address;
};

static unsigned long area_address(const struct old_xol_area *area)
{
	unsigned long address;
	struct page **pages;

	if (symbol_addresses[SYMBOL_UPROBE_TRAMPOLINE])
		return static_call(call_uprobe_trampoline)();

	/* The area points into itself, which proves the layout. */
	if (copy_from_kernel_nofault(&pages, &area->mapping.pages, sizeof(pages)) ||
	    pages != area->pages ||
	    copy_from_kernel_nofault(&address, &area->address, sizeof(address)))
		return 0;
	return address;
}

/*
 * Exit and exec free the utask, and older kernels clear the pointer only afterwards. Newer ones
 * resolve uretprobes during exec themselves, so a chain must not be cut there.
 */
static bool utask_may_be_freed(void)
{
	return current->flags & PF_EXITING ||
	       (current->in_execve && !symbol_addresses[SYMBOL_UPROBE_TRAMPOLINE]);
}

bool uprobe_state_read(struct uprobe_state *state)
{
	const struct uprobe_task *live = READ_ONCE(current->utask);
	struct mm_struct *mm = current->mm;
	struct uprobe_task utask;
	const void *area;

	if (!live || !mm)
		return false;

	*state = (struct uprobe_state){};
	area = READ_ONCE(mm->uprobes_state.xol_area);
	if (area)
		state->trampoline = area_address(area);

	if (utask_may_be_freed() || copy_from_kernel_nofault(&utask, live, sizeof(utask)))
		return true;

	state->instances = utask.return_instances;
	state->depth = utask.depth;
	state->hit = UTASK_AUPROBE(&utask);
	if (utask.xol_vaddr && utask.vaddr < TASK_SIZE_MAX) {
		state->stepped = utask.vaddr;
		state->step_slot = utask.xol_vaddr;
	}
	/* A forked child maps its area on the way to user space. */
	if (!area && utask.return_instances)
		state->trampoline = utask.dup_xol_addr;
	return true;
}
