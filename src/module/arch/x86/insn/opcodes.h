/* SPDX-License-Identifier: GPL-2.0-only */
/* For each opcode: what follows it, and which general registers it writes. Zero is unknown. */
#ifndef CALLCHAIN_FIX_OPCODES_H
#define CALLCHAIN_FIX_OPCODES_H

#include <linux/bits.h>
#include <linux/types.h>

enum opcode_trait {
	PLAIN = BIT(0),
	MODRM = BIT(1),
	IMM8 = BIT(2),
	IMM16 = BIT(3),
	/* 2 or 4 bytes, by operand size. */
	IMM = BIT(4),
	/* Writes the register in ModRM.reg, in ModRM.rm, in the opcode, or in VEX.vvvv. */
	TO_REG = BIT(5) | MODRM,
	TO_RM = BIT(6) | MODRM,
	TO_OPCODE = BIT(7),
	TO_VVVV = BIT(8),
	/* That register is one byte wide. */
	BYTE = BIT(9),
	TO_AX = BIT(10),
	/* Writes any of ax, cx, dx, si, di and r11. */
	TO_SCRATCH = BIT(11),
	/* The decoder has a case for it. */
	SPECIAL = BIT(12),
};

#define ARITHMETIC(first)					\
	[(first) + 0] = TO_RM | BYTE, [(first) + 1] = TO_RM,	\
	[(first) + 2] = TO_REG | BYTE, [(first) + 3] = TO_REG,	\
	[(first) + 4] = TO_AX | IMM8, [(first) + 5] = TO_AX | IMM

static const u16 one_byte_opcodes[256] = {
	ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
	ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30),
	[0x06] = SPECIAL, [0x0e] = SPECIAL,				/* push segment */
	[0x16] = SPECIAL, [0x1e] = SPECIAL,
	[0x38 ... 0x3b] = MODRM, [0x3c] = IMM8, [0x3d] = IMM,		/* cmp */
	[0x40 ... 0x4f] = TO_OPCODE,					/* inc, dec */
	[0x50 ... 0x5f] = SPECIAL,					/* push, pop */
	[0x63] = TO_REG,						/* movsxd */
	[0x68] = SPECIAL | IMM, [0x6a] = SPECIAL | IMM8,		/* push */
	[0x69] = TO_REG | IMM, [0x6b] = TO_REG | IMM8,			/* imul */
	[0x6c ... 0x6f] = TO_SCRATCH,					/* ins, outs */
	[0x70 ... 0x7f] = SPECIAL | IMM8,				/* jcc */
	[0x80] = SPECIAL | TO_RM | BYTE | IMM8,
	[0x81] = SPECIAL | TO_RM | IMM, [0x83] = SPECIAL | TO_RM | IMM8,
	[0x84 ... 0x85] = MODRM,					/* test */
	[0x86] = TO_REG | TO_RM | BYTE, [0x87] = TO_REG | TO_RM,	/* xchg */
	[0x88] = TO_RM | BYTE, [0x89] = SPECIAL | TO_RM,		/* mov */
	[0x8a] = TO_REG | BYTE, [0x8b] = SPECIAL | TO_REG,
	[0x8c] = TO_RM, [0x8e] = MODRM,
	[0x8d] = SPECIAL | TO_REG,					/* lea */
	[0x8f] = SPECIAL | MODRM,					/* pop */
	[0x90] = SPECIAL, [0x91 ... 0x97] = TO_OPCODE | TO_AX,		/* nop, xchg */
	[0x98] = TO_AX, [0x99] = TO_SCRATCH, [0x9b] = PLAIN,
	[0x9c ... 0x9d] = SPECIAL,					/* pushf, popf */
	[0x9e] = PLAIN, [0x9f] = TO_AX,
	[0xa0 ... 0xa3] = SPECIAL | TO_AX,				/* mov, absolute */
	[0xa4 ... 0xa7] = TO_SCRATCH, [0xaa ... 0xaf] = TO_SCRATCH,	/* strings */
	[0xa8] = IMM8, [0xa9] = IMM,					/* test */
	[0xb0 ... 0xb7] = TO_OPCODE | BYTE | IMM8,			/* mov */
	[0xb8 ... 0xbf] = SPECIAL | TO_OPCODE | IMM,
	[0xc0] = TO_RM | BYTE | IMM8, [0xc1] = TO_RM | IMM8,		/* shifts */
	[0xc2] = SPECIAL | IMM16, [0xc3] = SPECIAL,			/* ret */
	[0xc6] = TO_RM | BYTE | IMM8, [0xc7] = TO_RM | IMM,		/* mov, xbegin */
	[0xc9] = SPECIAL, [0xcc] = SPECIAL,				/* leave, int3 */
	[0xcd] = TO_AX | IMM8,						/* int */
	[0xd0] = TO_RM | BYTE, [0xd1] = TO_RM,				/* shifts */
	[0xd2] = TO_RM | BYTE, [0xd3] = TO_RM,
	[0xd7] = TO_AX, [0xd8 ... 0xde] = MODRM, [0xdf] = MODRM | TO_AX,	/* xlat, x87 */
	[0xe0 ... 0xe3] = SPECIAL | TO_SCRATCH | IMM8,			/* loop, jcxz */
	[0xe4 ... 0xe7] = TO_AX | IMM8, [0xec ... 0xef] = TO_AX,	/* in, out */
	[0xe8 ... 0xe9] = SPECIAL | IMM, [0xeb] = SPECIAL | IMM8,	/* call, jmp */
	[0xf4] = SPECIAL,						/* hlt */
	[0xf5] = PLAIN, [0xf8 ... 0xfd] = PLAIN,			/* flags */
	[0xf6] = SPECIAL | TO_RM | BYTE, [0xf7] = SPECIAL | TO_RM,	/* test, not, mul, div */
	[0xfe] = TO_RM | BYTE, [0xff] = SPECIAL | TO_RM,
};

/* After 0f. */
static const u16 two_byte_opcodes[256] = {
	[0xa0] = SPECIAL, [0xa8] = SPECIAL,				/* push segment */
	[0x00] = TO_RM, [0x01] = SPECIAL | MODRM | TO_SCRATCH, [0x02 ... 0x03] = TO_REG,
	[0x05] = TO_SCRATCH, [0x34] = TO_SCRATCH,			/* syscall, sysenter */
	[0x06] = PLAIN, [0x08 ... 0x09] = PLAIN,
	[0x0b] = SPECIAL, [0xb9] = SPECIAL | MODRM,			/* ud2, ud1 */
	[0x0d] = MODRM, [0x10 ... 0x1d] = MODRM,
	[0x1e] = SPECIAL | MODRM, [0x1f] = MODRM,			/* endbr, rdssp, nop */
	[0x20 ... 0x21] = TO_RM, [0x22 ... 0x23] = MODRM,		/* control registers */
	[0x28 ... 0x2b] = MODRM, [0x2c ... 0x2d] = TO_REG, [0x2e ... 0x2f] = MODRM,
	[0x30 ... 0x33] = TO_SCRATCH,					/* MSRs, counters */
	[0x40 ... 0x50] = TO_REG,					/* cmov, movmsk */
	[0x51 ... 0x6f] = MODRM, [0x70 ... 0x73] = MODRM | IMM8,
	[0x74 ... 0x76] = MODRM, [0x77] = PLAIN,
	[0x7c ... 0x7d] = MODRM, [0x7e] = SPECIAL | TO_RM, [0x7f] = MODRM,
	[0x80 ... 0x8f] = SPECIAL | IMM,				/* jcc */
	[0x90 ... 0x9f] = TO_RM | BYTE,					/* setcc */
	[0xa2] = SPECIAL | TO_SCRATCH,					/* cpuid */
	[0xa3] = MODRM, [0xab] = TO_RM, [0xb3] = TO_RM, [0xbb] = TO_RM,	/* bit tests */
	[0xba] = TO_RM | IMM8,
	[0xa4] = TO_RM | IMM8, [0xa5] = TO_RM,				/* shld, shrd */
	[0xac] = TO_RM | IMM8, [0xad] = TO_RM,
	[0xae] = SPECIAL | MODRM, [0xaf] = TO_REG,
	[0xb0] = TO_RM | BYTE | TO_AX, [0xb1] = TO_RM | TO_AX,		/* cmpxchg */
	[0xb6 ... 0xb8] = TO_REG, [0xbc ... 0xbf] = TO_REG,
	[0xc0] = TO_REG | TO_RM | BYTE, [0xc1] = TO_REG | TO_RM,	/* xadd */
	[0xc2] = MODRM | IMM8, [0xc3] = MODRM, [0xc4] = MODRM | IMM8,
	[0xc5] = TO_REG | IMM8, [0xc6] = MODRM | IMM8,
	[0xc7] = TO_RM | TO_SCRATCH,					/* cmpxchg8b, rdrand */
	[0xc8 ... 0xcf] = TO_OPCODE,					/* bswap */
	[0xd0 ... 0xd6] = MODRM, [0xd7] = TO_REG, [0xd8 ... 0xfe] = MODRM,
};

/* The 0f map under a VEX or EVEX prefix. */
static inline u16 vector_traits(u8 opcode)
{
	switch (opcode) {
	case 0x2c ... 0x2d:
	case 0x50:
	case 0x78 ... 0x79:
	case 0x93:
	case 0xd7:
		return TO_REG;
	case 0x70 ... 0x73:
	case 0x77:
	case 0x7e:
	case 0xc2:
	case 0xc4 ... 0xc6:
		return two_byte_opcodes[opcode];
	default:
		return MODRM;
	}
}

/* After 0f 38. The last rows hold the bit manipulations and other integer instructions. */
static inline u16 map_38_traits(u8 opcode)
{
	switch (opcode) {
	case 0xe0 ... 0xf2:
	case 0xf5:
	case 0xf7:
		return TO_REG;
	case 0xf3:
		return MODRM | TO_VVVV;
	case 0xf6:
		return TO_REG | TO_VVVV;
	default:
		return MODRM;
	}
}

/* After 0f 3a. */
static inline u16 map_3a_traits(u8 opcode)
{
	switch (opcode) {
	case 0x14 ... 0x17:
		return TO_RM | IMM8;
	case 0x60 ... 0x63:
		return MODRM | TO_SCRATCH | IMM8;
	case 0xf0:
		return TO_REG | IMM8;
	default:
		return MODRM | IMM8;
	}
}

#endif
