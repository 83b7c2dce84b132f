/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of x86, as a scan follows them. */
#ifndef CALLCHAIN_FIX_X86_REGISTERS_H
#define CALLCHAIN_FIX_X86_REGISTERS_H

#include <linux/bits.h>

#define LONGEST_INSTRUCTION 15
#define BREAKPOINT_SIZE 1
#define HAS_LINK_REGISTER false

/* The general registers, as instructions number them. */
enum gpr {
	GPR_AX, GPR_CX, GPR_DX, GPR_BX, GPR_SP, GPR_FP, GPR_SI, GPR_DI,
	GPR_8, GPR_9, GPR_10, GPR_11, GPR_12, GPR_13, GPR_14, GPR_15,
	GPR_COUNT,
	GPR_NONE = GPR_COUNT,
	/* As a base: the address of the next instruction. */
	GPR_IP,
	/* The other register by which a function may find its frame. */
	GPR_BASE = GPR_BX,
	GPR_LINK = GPR_NONE,
};

/* In the kernel's own code. */
#ifdef CONFIG_X86_32
#define CALLEE_SAVED (BIT(GPR_BX) | BIT(GPR_FP) | BIT(GPR_SI) | BIT(GPR_DI))
#else
#define CALLEE_SAVED \
	(BIT(GPR_BX) | BIT(GPR_FP) | BIT(GPR_12) | BIT(GPR_13) | BIT(GPR_14) | BIT(GPR_15))
#endif

/* bx is the frame pointer of the dynamic linker's resolver. */
#define STACK_BASES (BIT(GPR_SP) | BIT(GPR_FP) | BIT(GPR_BX))
/* What a user's walk follows: also what compilers realign the stack with. */
#define USER_TRACKED (STACK_BASES | BIT(GPR_CX) | BIT(GPR_10))

#endif
