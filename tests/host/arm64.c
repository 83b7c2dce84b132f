// SPDX-License-Identifier: GPL-2.0-only
/* The arm64 decoder against Capstone, over two libraries, and the scan on random functions. */
#include <capstone/capstone.h>
#include <fcntl.h>
#include <gelf.h>

#include <arch/instruction.h>
#include <callchain_fix/scan.h>

#include "property.h"

#define LIBRARIES "/usr/aarch64-linux-gnu/lib/"
#define TEXT 0x10000UL
#define RET 0xd65f03c0
#define CALL 0x94000400

static long compared;

static unsigned int gpr(arm64_reg reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return reg - ARM64_REG_X0;
	if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
		return reg - ARM64_REG_W0;
	return reg == ARM64_REG_X29 ? GPR_FP : reg == ARM64_REG_X30 ? GPR_LINK :
	       reg == ARM64_REG_SP ? GPR_SP : GPR_NONE;
}

static enum operation flow_of(const cs_insn *theirs)
{
	switch (theirs->id) {
	case ARM64_INS_BL: case ARM64_INS_BLR:
		return OP_CALL;
	case ARM64_INS_B: case ARM64_INS_BR:
		return strchr(theirs->mnemonic, '.') ? OP_BRANCH : OP_JUMP;
	case ARM64_INS_CBZ: case ARM64_INS_CBNZ: case ARM64_INS_TBZ: case ARM64_INS_TBNZ:
		return OP_BRANCH;
	case ARM64_INS_RET:
		return OP_RETURN;
	case ARM64_INS_SVC:
		return OP_SYSTEM_CALL;
	case ARM64_INS_BRK:
		return OP_TRAP;
	default:
		return OP_OTHER;
	}
}

static bool writes_first_operand(const char *name)
{
	static const char *const others[] = {
		"st", "cmp", "cmn", "tst", "ccm", "b", "cb", "tb", "ret", "msr", "prf", "dc", "ic",
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strncmp(name, others[i], strlen(others[i])))
			return false;
	return true;
}

static bool agrees(const struct instruction *ours, const cs_insn *theirs)
{
	const struct cs_arm64 *detail = &theirs->detail->arm64;
	const struct cs_arm64_op *first = detail->operands, *last = first + detail->op_count - 1;
	const struct cs_arm64_op *memory;

	if ((ours->op >= OP_CALL ? ours->op : OP_OTHER) != flow_of(theirs))
		return false;
	if (ours->op >= OP_CALL && ours->op <= OP_BRANCH)
		return last->type == ARM64_OP_REG ? ours->reg == gpr(last->reg) :
						    theirs->address + ours->offset == last->imm;
	if (ours->op == OP_MOVE) {
		long amount = last->type == ARM64_OP_IMM ? last->imm << last->shift.value : 0;

		return ours->reg == gpr(first->reg) && ours->base == gpr(first[1].reg) &&
		       ours->offset == (theirs->id == ARM64_INS_SUB ? -amount : amount);
	}
	for (memory = first; memory <= last && ours->base != GPR_NONE; memory++) {
		if (memory->type != ARM64_OP_MEM)
			continue;
		if (ours->base != gpr(memory->mem.base) ||
		    ours->advance != (memory != last ? last->imm :
				      detail->writeback ? memory->mem.disp : 0))
			return false;
		if (ours->op != OP_OTHER)
			return ours->offset == memory->mem.disp && ours->reg == gpr(first->reg) &&
			       ours->second == (memory > first + 1 ? gpr(first[1].reg) :
								     GPR_NONE) &&
			       (ours->op == OP_LOAD) == (theirs->mnemonic[0] == 'l');
	}
	return !detail->op_count || first->type != ARM64_OP_REG ||
	       !writes_first_operand(theirs->mnemonic) ||
	       !(BIT(gpr(first->reg)) & USER_TRACKED & ~ours->clobbers);
}

static void compare_library(const char *path)
{
	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	cs_insn *theirs;
	csh capstone;

	EXPECT(elf && !cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &capstone));
	cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
	while ((section = elf_nextscn(elf, section))) {
		const u32 *words = elf_getdata(section, NULL)->d_buf;

		if (!(gelf_getshdr(section, &header)->sh_flags & SHF_EXECINSTR))
			continue;
		for (size_t i = 0; i < header.sh_size / INSTRUCTION_SIZE; i++) {
			struct instruction ours = decode_instruction(words[i]);

			if (!cs_disasm(capstone, (u8 *)&words[i], INSTRUCTION_SIZE, 1UL << 30, 1,
				       &theirs))
				continue;
			if (!agrees(&ours, theirs))
				fprintf(stderr, "%s %s\n", theirs->mnemonic, theirs->op_str);
			compared++;
			cs_free(theirs, 1);
		}
	}
	cs_close(&capstone);
	elf_end(elf);
}

/* A function, and before each instruction: how far sp has sunk, and where x30 is if not live. */
static u32 text[64];
static struct { int sunk, saved_at; } states[ARRAY_SIZE(text)], state;
static size_t length;
static struct scan scan;

u32 fetch_instruction(struct memory *memory, unsigned long ip)
{
	return (ip - TEXT) / INSTRUCTION_SIZE < length ? text[(ip - TEXT) / INSTRUCTION_SIZE] : 0;
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word)
{
	*word = ~address;
	return true;
}

static void emit(u32 word)
{
	states[length] = state;
	text[length++] = word;
}

static bool scan_from(size_t index)
{
	scan.request = (struct scan_request){
		.ip = TEXT + index * INSTRUCTION_SIZE, .tracked = USER_TRACKED, .budget = 512,
	};
	memory_open(&scan.memory, sizeof(long), 0);
	return scan_code(&scan);
}

/* It may end in a call that never returns, and a leaf follows it. */
static void function_trial(void)
{
	const unsigned long entry_sp = 0x70000, link = 0x5000;
	int size = 16 * (1 + below(20)), record = 16 * below(size / 16);
	bool returns = below(2);
	size_t own;

	length = 0;
	state = (typeof(state)){};
	emit(0xd503233f);				/* paciasp */
	emit(0xd10003ff | size << 10);			/* sub sp, sp, size */
	state.sunk = size;
	emit(0xa9007bfd | record / 8 << 15 | 31 << 5);	/* stp x29, x30, [sp, record] */
	state.saved_at = size - record;
	for (int i = below(4); i--;)
		emit(below(2) ? CALL : 0xd280003e);	/* mov x30, 1 */
	emit(CALL);
	if (returns) {
		emit(0xa9407bfd | record / 8 << 15 | 31 << 5);
		state.saved_at = 0;
		emit(0x910003ff | size << 10);
		state.sunk = 0;
		emit(RET);
	}
	own = length;
	emit(RET);

	for (size_t i = 0; i < own; i++) {
		struct registers regs = {
			{ [GPR_SP] = entry_sp - states[i].sunk, [GPR_LINK] = link }, ALL_REGISTERS
		};
		unsigned long target, slot = entry_sp - states[i].saved_at + sizeof(long);

		EXPECT(scan_from(i) == returns);
		if (!returns)
			continue;
		EXPECT(evaluate(&scan, scan.target, &regs, &target));
		EXPECT(target == (states[i].saved_at ? ~slot : link));
		scan_advance(&scan, &regs);
		EXPECT(regs.value[GPR_SP] == entry_sp);
	}
}

/* A thread's start leaves x30 stale, and ends in exit. */
static void check_exit(void)
{
	length = 0;
	emit(0xd2800ba8);	/* mov x8, 93 */
	emit(0xd4000001);	/* svc 0 */
	emit(RET);
	for (size_t i = 0; i < length; i++)
		EXPECT(!scan_from(i));
}

/* For the sanitizers. */
static void noise_trial(void)
{
	for (length = 0; length < ARRAY_SIZE(text); length++) {
		do
			text[length] = random() << 1 ^ random();
		while (decode_instruction(text[length]).op == OP_TRAP);
		text[length] = below(8) ? text[length] | below(2) * 0x3fc : RET;
	}
	EXPECT(!scan_from(0) || scan.target.base != GPR_NONE);
}

int main(void)
{
	elf_version(EV_CURRENT);
	compare_library(LIBRARIES "libc.so.6");
	compare_library(LIBRARIES "libstdc++.so.6");
	EXPECT(compared > 400000);
	check_exit();
	for_seeds(2000, function_trial);
	for_seeds(20000, noise_trial);
	return 0;
}
