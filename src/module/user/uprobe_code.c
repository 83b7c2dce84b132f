// SPDX-License-Identifier: GPL-2.0-only
/* Finds the instruction that a uprobe's breakpoint has replaced, so that a scan can start there. */
#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/sched/task_stack.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

#define FILE_READ_WORK 8

/*
 * For 5.10 to early 6.1, which do not say whose handlers are running. The breakpoint is only in the
 * process's copy of the page. Nothing here waits, but the unlock may wake a task, which is safe in
 * a handler's context alone: there interrupts are on, so no lock of the scheduler is held.
 */
static bool read_from_file(u32 *instruction, unsigned long ip)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	struct page *page = NULL;
	bool read = false;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !in_task() || !interrupts_are_on() ||
	    !mmap_read_trylock(mm))
		return false;
	vma = find_vma(mm, ip);
	if (vma && vma->vm_start <= ip && vma->vm_flags & VM_EXEC && vma->vm_file)
		page = find_get_page(vma->vm_file->f_mapping,
				     vma->vm_pgoff + ((ip - vma->vm_start) >> PAGE_SHIFT));
	if (page && PageUptodate(page)) {
		void *bytes = kmap_atomic(page);

		read = !copy_from_kernel_nofault(instruction, bytes + offset_in_page(ip),
						 BREAKPOINT_SIZE);
		kunmap_atomic(bytes);
	}
	if (page)
		put_page(page);
	mmap_read_unlock(mm);
	return read;
}

/* Only what the breakpoint covers is taken from the kernel's copies: it rewrites their operands. */
static bool read_hidden(struct user_walk *walk, u32 *instruction)
{
	const struct uprobe_state *uprobes = &walk->uprobes;
	const unsigned long ip = walk->frame.ip;

	if (uprobes->step_slot && ip == uprobes->stepped)
		return read_user(instruction, uprobes->step_slot, BREAKPOINT_SIZE);
	if (ip != instruction_pointer(task_pt_regs(current)))
		return false;
	if (!KERNEL_NAMES_UPROBE)
		return may_work(&walk->finder, FILE_READ_WORK) && read_from_file(instruction, ip);
	return uprobes->hit &&
	       !copy_from_kernel_nofault(instruction, &uprobes->hit->insn, BREAKPOINT_SIZE);
}

u32 hidden_instruction(struct user_walk *walk)
{
	const uprobe_opcode_t breakpoint = UPROBE_SWBP_INSN;
	u32 instruction = 0;
	unsigned int size;
	const u8 *bytes;

	size = fetch_code(memory_of(&walk->finder), walk->frame.ip, &bytes);
	if (size < BREAKPOINT_SIZE || !IS_ALIGNED(walk->frame.ip, BREAKPOINT_SIZE) ||
	    memcmp(bytes, &breakpoint, BREAKPOINT_SIZE))
		return 0;
	return read_hidden(walk, &instruction) ? instruction :
						 guess_hidden_instruction(bytes, size);
}
