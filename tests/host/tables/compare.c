// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compares a table with libdw at every byte of the file's text. Both rules are applied to made-up
 * registers and memory, so this shares neither the parser's evaluator nor its register numbers.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>

#include "compare.h"
#include "source.h"

#define UNKNOWN 0xdeadUL
#define MAX_SHOWN 5

enum outcome { SAME, DECLINED, UNJUDGED, WRONG, OUTCOMES };

struct machine {
	/* By DWARF's numbers. */
	u8 gprs[32];
	unsigned int count, sp, fp, base, ip;
};

#ifdef CALLCHAIN_FIX_ARM64_REGISTERS_H
static const struct machine machines[2] = { [1] = {
	{ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
	  25, 26, 27, 28, GPR_FP, GPR_LINK, GPR_SP }, 32, .sp = 31, .fp = 29, .ip = 32
} };
#else
static const struct machine machines[2] = { {
	{ GPR_AX, GPR_CX, GPR_DX, GPR_BX, GPR_SP, GPR_FP, GPR_SI, GPR_DI },
	8, .sp = 4, .fp = 5, .base = 3, .ip = 8
}, {
	{ GPR_AX, GPR_DX, GPR_CX, GPR_BX, GPR_SI, GPR_DI, GPR_FP, GPR_SP, GPR_8, GPR_9, GPR_10,
	  GPR_11, GPR_12, GPR_13, GPR_14, GPR_15 }, 16, .sp = 7, .fp = 6, .base = 3, .ip = 16
} };
#endif

static const struct machine *machine;
static const struct unwind_table *table;
static unsigned long totals[OUTCOMES], unusual_rows, gap_bytes;
static GElf_Shdr plts[8];
static unsigned int plt_count;
/* The first bytes of _init and _fini, whose rules have a test of their own. */
static u64 init, fini;
static bool used_ip;

static u64 scramble(u64 number)
{
	number = (number ^ number >> 31) * GOLDEN_RATIO_64;
	return number ^ number >> 29;
}

static u64 gpr_value(unsigned int gpr)
{
	return scramble(gpr + 1);
}

static u64 dwarf_register(u64 number, u64 ip)
{
	used_ip |= number == machine->ip;
	if (number == machine->ip)
		return ip;
	return number < machine->count ? gpr_value(machine->gprs[number]) : scramble(~number);
}

static u64 binary(unsigned int atom, u64 left, u64 right)
{
	switch (atom) {
	case DW_OP_plus: return left + right;
	case DW_OP_minus: return left - right;
	case DW_OP_mul: return left * right;
	case DW_OP_and: return left & right;
	case DW_OP_shl: return left << right % 64;
	case DW_OP_ge: return (s64)left >= (s64)right;
	default: return UNKNOWN;
	}
}

/* With @is_location, the result is what lies there. */
static u64 evaluate(const Dwarf_Op *op, size_t count, u64 ip, u64 cfa, bool is_location)
{
	u64 stack[64] = {}, *top = stack + 32;

	if (count > 30)
		return UNKNOWN;
	for (; count--; op++) {
		if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
			*++top = op->atom - DW_OP_lit0;
		} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
			*++top = op->number;
		} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
			*++top = dwarf_register(op->atom - DW_OP_breg0, ip) + op->number;
		} else if (op->atom == DW_OP_bregx) {
			*++top = dwarf_register(op->number, ip) + op->number2;
		} else if (op->atom == DW_OP_regx) {
			return dwarf_register(op->number, ip);
		} else if (op->atom == DW_OP_call_frame_cfa) {
			*++top = cfa;
		} else if (op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (op->atom == DW_OP_deref) {
			*top = scramble(*top);
		} else if (op->atom == DW_OP_drop) {
			top--;
		} else if (op->atom == DW_OP_stack_value) {
			is_location = false;
		} else {
			top--;
			*top = binary(op->atom, top[0], top[1]);
		}
	}
	return is_location ? scramble(*top) : *top;
}

static u64 libdw_value(Dwarf_Frame *row, unsigned int column, u64 ip, u64 cfa)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(row, column, room, &ops, &count))
		errx(1, "%lx: %s", ip, dwarf_errmsg(-1));
	if (count)
		return evaluate(ops, count, ip, cfa, true);
	if (column == machine->sp)
		return cfa;
	return ops ? UNKNOWN : dwarf_register(column, ip);
}

static u64 table_value(struct register_rule rule, u64 cfa)
{
	u64 value = (rule.base == GPR_CFA ? cfa : gpr_value(rule.base)) + rule.offset;

	if (rule.base == GPR_NONE)
		return UNKNOWN;
	return rule.loaded ? scramble(value) + rule.addend : value;
}

static struct register_rule slot_rule(unsigned int slot, unsigned int reg, int word_size)
{
	return slot ? word_at(register_plus(GPR_CFA, -slot * word_size)) : register_plus(reg, 0);
}

struct unusual_rule spelled_out(const struct unwind_table *table, struct table_rule rule)
{
	if (rule.kind == TABLE_UNUSUAL)
		return *unusual_rule_of(table, rule);
	return (struct unusual_rule){
		.cfa = register_plus(rule.kind == TABLE_FROM_SP ? GPR_SP : GPR_FP, rule.offset),
		.sp = register_plus(GPR_CFA, 0),
		.return_address = slot_rule(rule.return_slot, GPR_LINK, table->word_size),
		.fp = slot_rule(rule.fp_slot, GPR_FP, table->word_size),
		.base = slot_rule(rule.base_slot, HAS_LINK_REGISTER ? GPR_NONE : GPR_BASE,
				  table->word_size),
	};
}

/* libdw 0.188 takes x86-64's rbx for undefined until the CFI names it; the ABI preserves it. */
static bool same_base(u64 ours, u64 libdw)
{
	return ours == libdw ||
	       (table->word_size == 8 && libdw == UNKNOWN && ours == gpr_value(GPR_BASE));
}

static enum outcome judge(Dwarf_Frame *row, u64 ip, struct table_rule rule)
{
	bool is_signal;
	int column = dwarf_frame_info(row, NULL, NULL, &is_signal);
	struct unusual_rule ours;
	u64 cfa, return_address;
	Dwarf_Op *ops;
	size_t count;

	if (rule.kind == TABLE_SIGNAL_FRAME)
		return is_signal ? SAME : WRONG;
	if (rule.kind == TABLE_NO_RULE)
		return DECLINED;
	if (dwarf_frame_cfa(row, &ops, &count))
		return WRONG;
	cfa = evaluate(ops, count, ip, 0, false);
	return_address = libdw_value(row, column, ip, cfa);
	if (rule.kind == TABLE_OUTERMOST)
		return return_address == UNKNOWN ? SAME : WRONG;
	/* libdw also presets x15 to undefined, which rawmemchr() makes its return column. */
	if (HAS_LINK_REGISTER && column != GPR_LINK && return_address == UNKNOWN)
		return_address = dwarf_register(column, ip);
	ours = spelled_out(table, rule);
	if (table_value(ours.cfa, 0) != cfa ||
	    table_value(ours.return_address, cfa) != return_address ||
	    table_value(ours.sp, cfa) != libdw_value(row, machine->sp, ip, cfa) ||
	    table_value(ours.fp, cfa) != libdw_value(row, machine->fp, ip, cfa))
		return WRONG;
	if (HAS_LINK_REGISTER ||
	    same_base(table_value(ours.base, cfa), libdw_value(row, machine->base, ip, cfa)))
		return SAME;
	/* Intel's compiler saves rbx at an address that it rounds down. */
	return ours.base.base == GPR_NONE ? DECLINED : WRONG;
}

static void count(enum outcome outcome, u64 ip)
{
	static const char *const names[] = { "equal", "declined", "unjudged", "wrong" };

	if (totals[outcome]++ < MAX_SHOWN && outcome != SAME)
		fprintf(stderr, "%s at %lx\n", names[outcome], ip);
}

static bool same_rule(struct table_rule one, struct table_rule other)
{
	return !memcmp(&one, &other, sizeof(one));
}

/* libdw's rows begin at any address that it is asked for, but their ends are true. */
static u64 compare_row(Dwarf_Frame *row, u64 ip, u64 limit, u64 bias)
{
	struct table_rule first = checked_rule_at(table, ip - bias), rule;
	enum outcome outcome, next;
	Dwarf_Addr end;
	u64 start = ip;

	dwarf_frame_info(row, NULL, &end, NULL);
	end = min(max(end, ip + 1), limit);
	used_ip = false;
	outcome = judge(row, ip, first);
	while (++ip < end) {
		rule = table_rule_at(table, ip - bias);
		next = used_ip || !same_rule(rule, first) ? judge(row, ip, rule) : outcome;
		outcome = max(outcome, next);
	}
	unusual_rows += first.kind == TABLE_UNUSUAL;
	count(outcome, start);
	return end;
}

/* The rows of a PLT do not come from its CFI, and have a test of their own. */
static bool in_plt(u64 ip)
{
	for (unsigned int i = 0; i < plt_count; i++)
		if (ip - plts[i].sh_addr < plts[i].sh_size)
			return true;
	return false;
}

static void find_sections(Elf *elf)
{
	Elf_Scn *section = NULL;
	size_t names;

	plt_count = 0;
	init = -1;
	fini = -1;
	while (!elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section)) &&
	       plt_count < ARRAY_SIZE(plts)) {
		const GElf_Shdr *header = gelf_getshdr(section, &plts[plt_count]);
		const char *name = elf_strptr(elf, names, header->sh_name);

		if (name && !strcmp(name, ".init"))
			init = header->sh_addr;
		if (name && !strcmp(name, ".fini"))
			fini = header->sh_addr;
		plt_count += name && (!strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"));
	}
}

static void compare_segment(Dwarf_CFI *cfi, const GElf_Phdr *segment)
{
	u64 bias = segment->p_vaddr - segment->p_offset, end = segment->p_vaddr + segment->p_filesz;
	bool in_gap = false;
	Dwarf_Frame *row;

	for (u64 ip = segment->p_vaddr; ip < end;) {
		if (in_plt(ip)) {
			if (checked_rule_at(table, ip - bias).kind == TABLE_NO_RULE)
				count(DECLINED, ip);
			ip++;
		} else if (in_gap && gap_bytes > 4096 && ip % 16 &&
			   table_rule_at(table, ip - bias).kind == TABLE_NO_RULE) {
			/* Deep in a gap, which may be all of .rodata, ask libdw less often. */
			ip++;
		} else if (dwarf_cfi_addrframe(cfi, ip, &row)) {
			bool is_gap = strstr(dwarf_errmsg(-1), "no matching address");

			if (checked_rule_at(table, ip - bias).kind != TABLE_NO_RULE &&
			    ip != init && ip != fini)
				count(is_gap ? WRONG : UNJUDGED, ip);
			gap_bytes = in_gap ? gap_bytes + 1 : 0;
			in_gap = true;
			ip++;
		} else {
			in_gap = false;
			ip = compare_row(row, ip, end, bias);
			free(row);
		}
	}
}

void compare_with_libdw(const struct unwind_table *made, int file)
{
	unsigned long text = 0;
	GElf_Phdr segment;
	Dwarf_CFI *cfi;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
	cfi = dwarf_getcfi_elf(elf);
	if (!cfi)
		errx(1, "libdw: %s", dwarf_errmsg(-1));
	table = made;
	machine = &machines[table->word_size == 8];
	memset(totals, 0, sizeof(totals));
	unusual_rows = 0;
	find_sections(elf);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		text += segment.p_filesz;
		compare_segment(cfi, &segment);
	}
	printf(", \"equal\": %lu, \"declined\": %lu, \"unjudged\": %lu, \"wrong\": %lu",
	       totals[SAME], totals[DECLINED], totals[UNJUDGED], totals[WRONG]);
	printf(", \"unusual\": %lu, \"text\": %lu", unusual_rows, text);
	dwarf_cfi_end(cfi);
	elf_end(elf);
}
