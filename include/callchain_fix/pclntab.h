/* SPDX-License-Identifier: GPL-2.0-only */
/* Go's table of functions, which has the size of the frame at each address. */
#ifndef CALLCHAIN_FIX_PCLNTAB_H
#define CALLCHAIN_FIX_PCLNTAB_H

#include <callchain_fix/table_draft.h>

/* So many functions must have their prologues where the table says. */
#define GO_PROBES 16

/* The code on both sides of the first place at which a function has moved sp. */
struct go_code {
	u8 before[8], after[8];
};

struct go_prologue {
	bool is_known, saves_fp;
	/* In bytes from that place: when the frame pointer has been saved, and when it is set. */
	u8 saved_after, set_after;
};

struct pclntab {
	struct table_draft *draft;
	const struct elf_file *elf;
	/* Each part of the table is read in its own order. */
	struct file_reader functions, records, sizes, code;
	/* In the file: two parts of the table, its end, and the function whose offset is 0. */
	u64 functions_at, sizes_at, end, text_at;
	u32 function_count, text_size;
	u8 instruction_size, flags_at;
	struct { u32 offset, size; } probes[GO_PROBES];
};

/* Adds a span to the draft for each function, if the file is one of Go 1.18 or later. */
void read_pclntab(struct pclntab *table, struct table_draft *draft, const struct elf_file *elf);

/* Each architecture supplies this. By the table, sp has just been lowered by @size. */
struct go_prologue read_go_prologue(const struct go_code *code, u32 size, unsigned int word_size);

#endif
