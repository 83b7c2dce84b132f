/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of arm64, as a scan follows them. */
#ifndef CALLCHAIN_FIX_ARM64_REGISTERS_H
#define CALLCHAIN_FIX_ARM64_REGISTERS_H

#include <linux/bits.h>

#define INSTRUCTION_SIZE 4
#define LONGEST_INSTRUCTION INSTRUCTION_SIZE
#define BREAKPOINT_SIZE INSTRUCTION_SIZE
#define HAS_LINK_REGISTER true

enum gpr {
	/* A traced function keeps its return address here while it calls the tracer. */
	GPR_PARENT = 9,
	/* The linker's stubs jump through these. */
	GPR_16 = 16, GPR_17,
	GPR_FIRST_SAVED = 19,
	/* The other register by which a function may find its frame. No scan follows it. */
	GPR_BASE = GPR_FIRST_SAVED,
	GPR_FP = 29, GPR_LINK, GPR_SP,
	GPR_COUNT,
	GPR_NONE = GPR_COUNT,
};

#define CALLER_SAVED ((BIT(GPR_FIRST_SAVED) - 1) | BIT(GPR_LINK))
#define STACK_BASES (BIT(GPR_SP) | BIT(GPR_FP))
#define USER_TRACKED (STACK_BASES | BIT(GPR_LINK))

#endif
