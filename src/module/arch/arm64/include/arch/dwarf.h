/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files that have tables on arm64, and how their CFI numbers the registers. */
#ifndef CALLCHAIN_FIX_ARM64_DWARF_H
#define CALLCHAIN_FIX_ARM64_DWARF_H

#include <linux/elf.h>
#include <linux/types.h>

#include <arch/registers.h>

#define TABLES_FOLLOW_BASE false

/* 0 for a file whose stacks the module does not walk. */
static inline unsigned int word_size_of_machine(unsigned int machine, unsigned int address_size)
{
	return machine == EM_AARCH64 && address_size == 8 ? 8 : 0;
}

static inline bool is_dwarf_ip(u64 number, unsigned int word_size)
{
	return number == 32;
}

/* GPR_NONE for what is no general register. */
static inline unsigned int gpr_of_dwarf(u64 number, unsigned int word_size)
{
	return number < GPR_COUNT ? number : GPR_NONE;
}

#endif
