// SPDX-License-Identifier: GPL-2.0-only
/* x86-64 page tables, segments and uprobes, as far as the walks depend on them. */
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include <callchain_fix/machine.h>

#define INT3 0xcc
#define PUSH_BP 0x55
#define ENDBR64 "\xf3\x0f\x1e\xfa"

bool is_executable(unsigned long kernel_address)
{
	unsigned int level;
	pte_t *entry = lookup_address(kernel_address, &level);

	return entry && (pte_flags(*entry) & (_PAGE_PRESENT | _PAGE_NX)) == _PAGE_PRESENT;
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

unsigned int user_word_size(struct pt_regs *regs)
{
	if (regs->flags & (X86_VM_MASK | PERF_EFLAGS_VM))
		return 0;
	if (user_64bit_mode(regs))
		return sizeof(u64);
	return (u16)regs->cs == __USER32_CS && (u16)regs->ss == __USER_DS ? sizeof(u32) : 0;
}

bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs)
{
	u8 insn[sizeof(ENDBR64) - 1];

	if (copy_from_kernel_nofault(insn, probe->insn, sizeof(insn)))
		return false;
	if (insn[0] == PUSH_BP)
		return true;
	return IS_ENABLED(CONFIG_X86_KERNEL_IBT) && user_64bit_mode(regs) &&
	       !memcmp(insn, ENDBR64, sizeof(insn));
}
