// SPDX-License-Identifier: GPL-2.0-only
/* arm64's registers and kinds of process, as far as the walks depend on them. */
#include <linux/elf.h>
#include <asm/unistd.h>

#include <arch/machine.h>

void trap_registers(struct registers *regs, const struct pt_regs *trap)
{
	memcpy(regs->value, trap->regs, sizeof(trap->regs));
	regs->value[GPR_SP] = trap->sp;
	regs->known = ALL_REGISTERS;
}

/* A thread that clone() has started on a new stack still has its parent's x30. */
void user_registers(struct registers *regs, struct pt_regs *trap)
{
	const unsigned long call = trap->regs[8];

	trap_registers(regs, trap);
	if (!trap->regs[0] && ((call == __NR_clone && trap->regs[1] == trap->sp) ||
			       (call == __NR_clone3 && in_syscall(trap))))
		regs->known &= ~BIT(GPR_LINK);
}

/* The kernel's test is inline in newer kernels. Its user walk makes it, and then stores the pc. */
bool in_guest(struct pt_regs *regs)
{
	static const struct pt_regs no_stack;
	u64 buffer[2] = {};
	struct perf_callchain_entry_ctx chain = { .entry = (void *)buffer, .max_stack = 1 };

	static_call(stock_callchain_user)(&chain, (struct pt_regs *)&no_stack);
	return !chain.nr;
}

/* Its pages lie one after the other in the kernel's image. */
const void *vdso_image_of(struct vm_area_struct *vma, size_t *size)
{
	const struct vm_special_mapping *special = vma->vm_private_data;
	const struct elf64_hdr *image;

	if (vma->vm_start != (unsigned long)vma->vm_mm->context.vdso || vma->vm_pgoff ||
	    vma->vm_file || !vma->vm_ops || !vma->vm_ops->name ||
	    strcmp(vma->vm_ops->name(vma) ?: "", "[vdso]") || !special->pages)
		return NULL;
	image = page_address(special->pages[0]);
	/* During execve() a sample can see the old 64-bit registers in a new 32-bit process. */
	if (image->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	/* A process can unmap a part of it. The section headers come last. */
	*size = PAGE_ALIGN(image->e_shoff + image->e_shnum * sizeof(struct elf64_shdr));
	return image;
}

bool is_ordinary_memory(const void *address)
{
	return virt_addr_valid(address);
}

/* 32-bit Arm code has no one layout of frames. */
unsigned int user_word_size(struct pt_regs *regs)
{
	return compat_user_mode(regs) ? 0 : sizeof(u64);
}

bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs)
{
	return false;
}
