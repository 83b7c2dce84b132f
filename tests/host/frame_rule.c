// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compares the rules that are found in code with the compiler's own in .eh_frame, at a share of
 * the instructions and return addresses of two libraries. With files as arguments, it prints their
 * totals instead; with $SHOW set to a verdict's name, also those addresses.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>

#include <callchain_fix/arch.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/path_search.h>
#include <arch/instruction.h>
#include <property.h>

#define BASE 0x10000000UL
#define DWARF_FP 6
#define DWARF_SP 7
#define STRIDE 11
#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

enum verdict { RIGHT, NO_RULE, WRONG, GOOD_GUESS, BAD_GUESS, NOT_JUDGED, VERDICTS };

static const char *const names[] = {
	"right", "none", "wrong", "guessed", "misguessed", "unjudged"
};
static const u8 *text;
static GElf_Phdr segment;
static struct scan scan;
static struct path_search search;
static unsigned long totals[VERDICTS];

unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	unsigned long offset = ip - BASE - segment.p_vaddr;

	*bytes = text + (offset < segment.p_filesz ? offset : 0);
	return offset < segment.p_filesz ? segment.p_filesz - offset : 0;
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word)
{
	return false;
}

/* A rule may also leave the frame pointer unknown, or read a copy that is as good. */
static bool restores_fp(Dwarf_Frame *row, bool after_call)
{
	struct register_rule fp = scan.state.regs[GPR_FP];
	Dwarf_Op room[3], *ops;
	size_t count;

	if (!after_call || fp.base == GPR_NONE ||
	    dwarf_frame_register(row, DWARF_FP, room, &ops, &count))
		return true;
	if (count != 2)
		return fp.base == GPR_FP && !fp.loaded && !fp.offset;
	return fp.loaded && fp.base == scan.slot.base &&
	       fp.offset == scan.slot.offset + 8 + (long)ops[1].number;
}

static bool has_rule(unsigned long ip, bool after_call, unsigned int sp_alignment)
{
	scan.request = (struct scan_request){
		.ip = BASE + ip, .after_call = after_call, .tracked = USER_TRACKED,
		.sp_alignment = sp_alignment, .budget = SEARCH_BUDGET,
	};
	memory_open(&scan.memory, 8, 0);
	return search_frame_rule(&scan, &search);
}

static enum verdict judge(Dwarf_Frame *row, unsigned long ip, bool after_call)
{
	Dwarf_Op *cfa;
	size_t count;

	if (dwarf_frame_cfa(row, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
	    (cfa->number != DWARF_SP && (cfa->number != DWARF_FP || !after_call)))
		return NOT_JUDGED;
	if (!has_rule(ip, after_call, cfa->number == DWARF_SP ? cfa->number2 % STACK_ALIGNMENT : 0))
		return NO_RULE;
	/* A function with a frame pointer and a fixed size has two true rules. */
	if (cfa->number == DWARF_FP && scan.slot.base == GPR_SP)
		return NOT_JUDGED;
	if (scan.slot.loaded || (scan.slot.base != GPR_SP && cfa->number == DWARF_SP))
		return NOT_JUDGED;
	if (scan.slot.base != (cfa->number == DWARF_SP ? GPR_SP : GPR_FP))
		return WRONG;
	return scan.slot.offset + 8 == cfa->number2 && restores_fp(row, after_call) ? RIGHT : WRONG;
}

static bool is_padding(const u8 *bytes)
{
	while (*bytes == 0x66 || *bytes == 0x2e)
		bytes++;
	return *bytes == 0x90 || *bytes == 0xcc || (bytes[0] == 0x0f && bytes[1] == 0x1f);
}

static void count(unsigned long ip, enum verdict verdict)
{
	if (scan.origin.guessed && (verdict == RIGHT || verdict == WRONG))
		verdict = verdict == RIGHT ? GOOD_GUESS : BAD_GUESS;
	totals[verdict]++;
	if (getenv("SHOW") && !strcmp(getenv("SHOW"), names[verdict]))
		printf("%lx\n", ip);
}

/* Returns the address of the next instruction. */
static unsigned long compare_at(Dwarf_Frame *row, unsigned long ip)
{
	static unsigned long instructions, calls;
	struct instruction insn;
	const u8 *bytes;
	unsigned int size = fetch_code(NULL, BASE + ip, &bytes);
	Dwarf_Addr end;

	dwarf_frame_info(row, NULL, &end, NULL);
	if (!decode_instruction(&insn, bytes, size, 8))
		return end;
	if (!is_padding(bytes) && instructions++ % STRIDE == 0)
		count(ip, judge(row, ip, false));
	ip += insn.length;
	if (insn.op == OP_CALL && calls++ % STRIDE == 0)
		count(ip, judge(row, ip, true));
	return ip;
}

static void compare_file(const char *path)
{
	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	Dwarf_Frame *row;

	if (!cfi)
		errx(1, "%s has no .eh_frame", path);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			break;
	text = (u8 *)elf_rawfile(elf, NULL) + segment.p_offset;
	memset(totals, 0, sizeof(totals));
	for (unsigned long ip = segment.p_vaddr; ip < segment.p_vaddr + segment.p_filesz;) {
		if (dwarf_cfi_addrframe(cfi, ip, &row)) {
			ip++;
			continue;
		}
		ip = compare_at(row, ip);
		free(row);
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
}

/* A wrong rule is not yet a false frame: the walk still wants a return address in its slot. */
static void test_library(const char *path, unsigned int right_for_a_wrong)
{
	compare_file(path);
	EXPECT(totals[RIGHT] > 1000);
	EXPECT(totals[NO_RULE] < totals[RIGHT] / 20);
	EXPECT(totals[WRONG] < totals[RIGHT] / right_for_a_wrong);
}

/* The code at an entry is hidden by a breakpoint, and the function before it never returns. */
static void test_entry_is_not_the_previous_body(void)
{
	enum { BEFORE = 2 * PROLOGUE_REACH, BODY = BEFORE + 9, ENTRY = BEFORE + 16 };
	/* push %rbp; mov %rsp, %rbp; call; and seven no-ops */
	static const u8 function[] = "\x55\x48\x89\xe5\xe8\0\1\0\0\x90\x90\x90\x90\x90\x90\x90";
	static u8 code[2 * BEFORE];

	text = memset(code, 0xcc, sizeof(code));
	segment = (GElf_Phdr){ .p_filesz = sizeof(code) };
	memcpy(code + BEFORE, function, ENTRY - BEFORE);
	EXPECT(has_rule(BODY, true, 0) && scan.slot.base == GPR_FP);
	EXPECT(!has_rule(ENTRY, false, 8));
}

int main(int argc, char **argv)
{
	elf_version(EV_CURRENT);
	if (argc == 1) {
		test_entry_is_not_the_previous_body();
		test_library(LIBRARIES "libc.so.6", 900);
		test_library(LIBRARIES "libdw.so.1", 500);
	}
	for (int i = 1; i < argc; i++) {
		compare_file(argv[i]);
		printf("%s:", argv[i]);
		for (int verdict = 0; verdict < VERDICTS; verdict++)
			printf(" %lu %s", totals[verdict], names[verdict]);
		putchar('\n');
	}
	return 0;
}
