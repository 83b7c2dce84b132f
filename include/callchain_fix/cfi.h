/* SPDX-License-Identifier: GPL-2.0-only */
/* DWARF's call frame information, as .eh_frame holds it. */
#ifndef CALLCHAIN_FIX_CFI_H
#define CALLCHAIN_FIX_CFI_H

#include <arch/dwarf.h>
#include <callchain_fix/elf_file.h>
#include <callchain_fix/pclntab.h>
#include <callchain_fix/table_draft.h>

/* What exceeds one of these limits has no rule. */
#define MAX_CIE_SIZE 512
#define MAX_EXPRESSION_SIZE 32
#define MAX_REMEMBERED_STATES 16
/* An expression may depend on the address modulo this, for so many bytes of one file. */
#define IP_PERIOD 64
#define MAX_IP_DEPENDENT_BYTES (2U << 20)

#define CACHED_CIES 16

struct expression {
	u8 size;
	u8 bytes[MAX_EXPRESSION_SIZE];
};

enum cfa_kind { CFA_UNKNOWN, CFA_BY_REGISTER, CFA_BY_EXPRESSION, CFA_BY_IP };

/* One row of DWARF's table, in the few columns that a walk follows. */
struct cfi_state {
	struct unusual_rule rule;
	enum cfa_kind cfa_kind;
	bool outermost;
	/* For CFA_BY_IP. */
	struct expression cfa_expression;
};

struct cie {
	/* In the file. 0 for a free entry of the cache. */
	u32 offset;
	/* Otherwise its FDEs are skipped. */
	bool understood;
	bool has_augmentation_data, signal_frame;
	u8 pointer_encoding;
	u32 code_alignment, return_column;
	s32 data_alignment;
	struct cfi_state initial;
};

struct cfi_machine {
	struct table_draft *draft;
	struct file_reader *reader;
	const struct cie *cie;
	/* The code that has no row yet, and the address of .eh_frame less its offset. */
	u64 address, bias;
	u32 left;
	struct cfi_state state;
	/* A row of this FDE has its CFA above an sp that it keeps in memory. */
	bool switches_stacks;
	unsigned int depth;
	u32 ip_dependent_bytes;
	struct cfi_state remembered[MAX_REMEMBERED_STATES];
};

/* All the working memory for one file, except for the draft's chunks and blocks. */
struct table_parser {
	struct table_job job;
	struct elf_file elf;
	/* The second one reads what the first one's records refer to: names, and CIEs. */
	struct file_reader reader, side_reader;
	struct cie cies[CACHED_CIES];
	unsigned int cies_read;
	u64 record_bytes;
	struct cfi_machine machine;
	struct pclntab pclntab;
	struct table_draft draft;
};

/* Adds a span to the draft for each FDE. */
void read_eh_frame(struct table_parser *parser);
/*
 * Reads a pointer in a DW_EH_PE @encoding. @bias turns the reader's offsets into addresses. Returns
 * false for a null pointer, and for one that the file alone does not give.
 */
bool read_pointer(struct file_reader *reader, u8 encoding, u64 bias, u64 *pointer);

/* These two run the rest of the reader's stretch. The first one sets @cie->initial. */
bool run_cie(struct cfi_machine *machine, struct file_reader *reader, struct cie *cie);
void run_fde(struct cfi_machine *machine, struct file_reader *reader, const struct cie *cie,
	     struct extent code);

struct expression_context {
	unsigned int word_size;
	/* As for a register's rule: the stack starts with the CFA. */
	bool has_cfa;
	u64 ip;
	/* Set by an expression that reads @ip. */
	bool used_ip;
};

#define UNKNOWN_VALUE register_plus(GPR_NONE, 0)

/* UNKNOWN_VALUE if no register rule says the same. */
struct register_rule evaluate_expression(const struct expression *expression,
					 struct expression_context *context);

#endif
