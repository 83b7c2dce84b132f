/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files that an x86 kernel runs, and how their CFI numbers the registers. */
#ifndef CALLCHAIN_FIX_X86_DWARF_H
#define CALLCHAIN_FIX_X86_DWARF_H

#include <linux/elf.h>
#include <linux/types.h>

#include <arch/registers.h>

#define TABLES_FOLLOW_BASE true

/* 0 for a file that this kernel does not run. */
static inline unsigned int word_size_of_machine(unsigned int machine, unsigned int address_size)
{
	if (machine == EM_386 && address_size == 4)
		return 4;
	return machine == EM_X86_64 && IS_ENABLED(CONFIG_X86_64) ? 8 : 0;
}

static inline bool is_dwarf_ip(u64 number, unsigned int word_size)
{
	return number == (word_size == 4 ? 8 : 16);
}

/* GPR_NONE for what is no general register. */
static inline unsigned int gpr_of_dwarf(u64 number, unsigned int word_size)
{
	static const u8 first_eight[] = {
		GPR_AX, GPR_DX, GPR_CX, GPR_BX, GPR_SI, GPR_DI, GPR_FP, GPR_SP
	};

	if (number < GPR_8)
		return word_size == 4 ? number : first_eight[number];
	return word_size == 8 && number < GPR_COUNT ? number : GPR_NONE;
}

#endif
