// SPDX-License-Identifier: GPL-2.0-only
/* The decoder against Capstone, over the whole text of the system's C and C++ libraries. */
#include <capstone/capstone.h>
#include <fcntl.h>
#include <gelf.h>

#include <arch/instruction.h>

#include "property.h"

static const char *const libraries[] = {
	"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
	"/usr/lib32/libc.so.6", "/usr/lib32/libstdc++.so.6",
};

#define LEGACY(name, low, high) { X86_REG_R##name, X86_REG_E##name, X86_REG_##name, low, high }
#define NUMBERED(n) { X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B }

static const x86_reg names[GPR_COUNT][5] = {
	LEGACY(AX, X86_REG_AL, X86_REG_AH), LEGACY(CX, X86_REG_CL, X86_REG_CH),
	LEGACY(DX, X86_REG_DL, X86_REG_DH), LEGACY(BX, X86_REG_BL, X86_REG_BH),
	LEGACY(SP, X86_REG_SPL, 0), LEGACY(BP, X86_REG_BPL, 0),
	LEGACY(SI, X86_REG_SIL, 0), LEGACY(DI, X86_REG_DIL, 0),
	NUMBERED(8), NUMBERED(9), NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

static csh capstone;
static cs_insn *theirs;
static unsigned long compared, unknown, faults;

static int gpr(x86_reg reg)
{
	for (int number = 0; reg && number < GPR_COUNT; number++)
		for (size_t i = 0; i < ARRAY_SIZE(names[number]); i++)
			if (names[number][i] == reg)
				return number;
	return reg == X86_REG_RIP ? GPR_IP : GPR_NONE;
}

static unsigned int written_by_theirs(void)
{
	uint8_t read_count, count;
	cs_regs read, written;
	unsigned int mask = 0;

	/* Capstone says that these write their first operand. */
	if (theirs->id == X86_INS_TEST)
		return 0;
	cs_regs_access(capstone, theirs, read, &read_count, written, &count);
	while (count--)
		mask |= BIT(gpr(written[count]));
	return mask & (BIT(GPR_COUNT) - 1);
}

static unsigned int written_by(const struct instruction *ours)
{
	switch (ours->op) {
	case OP_MOVE:
		return ours->clobbers | BIT(ours->reg);
	case OP_POP:
		return BIT(GPR_SP) | BIT(ours->reg);
	case OP_LEAVE:
		return BIT(GPR_SP) | BIT(GPR_FP);
	case OP_PUSH:
	case OP_CALL:
	case OP_RETURN:
		return BIT(GPR_SP);
	default:
		return ours->clobbers;
	}
}

static enum operation flow_of_theirs(void)
{
	if (theirs->id == X86_INS_CALL)
		return OP_CALL;
	if (theirs->id == X86_INS_JMP)
		return OP_JUMP;
	if (theirs->id == X86_INS_RET)
		return OP_RETURN;
	/* An aborted transaction is like one that was never begun. */
	if (theirs->id == X86_INS_XBEGIN || theirs->id == X86_INS_XABORT)
		return OP_OTHER;
	return cs_insn_group(capstone, theirs, CS_GRP_JUMP) ||
	       cs_insn_group(capstone, theirs, CS_GRP_BRANCH_RELATIVE) ? OP_BRANCH : OP_OTHER;
}

static bool same_operand(const struct instruction *ours)
{
	const struct cs_x86 *x86 = &theirs->detail->x86;
	const struct operand *our = &ours->operand;
	const struct cs_x86_op *their = &x86->operands[ours->op == OP_MOVE];

	if (our->kind == OPERAND_UNKNOWN || ours->op == OP_RETURN)
		return true;
	if (their->type == X86_OP_MEM)
		return (our->kind == OPERAND_SUM) == (theirs->id == X86_INS_LEA) &&
		       our->base == gpr(their->mem.base) && our->index == gpr(their->mem.index) &&
		       our->displacement == (s32)their->mem.disp &&
		       (our->index == GPR_NONE || 1 << our->scale == their->mem.scale);
	if (our->kind != OPERAND_SUM)
		return false;
	if (their->type == X86_OP_REG)
		return our->base == gpr(their->reg) && !our->displacement;
	if (ours->op != OP_MOVE)
		return (u32)(theirs->address + ours->length + our->displacement) == (u32)their->imm;
	return our->base == ours->reg &&
	       our->displacement == (s32)(theirs->id == X86_INS_SUB ? -their->imm : their->imm);
}

static bool agrees(const struct instruction *ours)
{
	bool flows = ours->op >= OP_CALL && ours->op <= OP_RETURN;

	return ours->length == theirs->size && !(written_by_theirs() & ~written_by(ours)) &&
	       (flows ? ours->op : OP_OTHER) == flow_of_theirs() && same_operand(ours);
}

static void compare_section(const u8 *code, size_t size, unsigned int word_size)
{
	for (uint64_t at = 0; at < size;) {
		const u8 *next = code + at;
		size_t left = size - at;
		struct instruction ours;
		bool known = decode_instruction(&ours, next, left, word_size);

		/* Capstone lacks some AVX-512. A wrong length there would derail what follows. */
		if (!cs_disasm_iter(capstone, &next, &left, &at, theirs)) {
			at += known ? ours.length : 1;
			continue;
		}
		compared++;
		unknown += !known;
		if (known && !agrees(&ours) && faults++ < 20)
			fprintf(stderr, "%u-bit, at %#lx: %s %s\n", 8 * word_size, theirs->address,
				theirs->mnemonic, theirs->op_str);
	}
}

static void compare_library(const char *path)
{
	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	EXPECT(elf && !cs_open(CS_ARCH_X86, wide ? CS_MODE_64 : CS_MODE_32, &capstone));
	cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
	theirs = cs_malloc(capstone);
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header)->sh_flags & SHF_EXECINSTR)
			compare_section(elf_getdata(section, NULL)->d_buf, header.sh_size,
					wide ? 8 : 4);
	cs_free(theirs, 1);
	cs_close(&capstone);
	elf_end(elf);
}

int main(void)
{
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		compare_library(libraries[i]);
	EXPECT(!faults);
	EXPECT(compared > 1000000 && unknown < compared / 10000);
	return 0;
}
