/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that only unwind data describes, for x86 in both widths. */

#ifdef __x86_64__
#define WORD_SIZE "8"
#define DW_OP_BREG_SP "0x77"
#else
#define WORD_SIZE "4"
#define DW_OP_BREG_SP "0x74"
#endif

#define JUMP "jmp"
#define SAVE(reg) "push " WORD(reg) "\n.cfi_adjust_cfa_offset " WORD_SIZE "\n" \
		  ".cfi_rel_offset " WORD(reg) ", 0\nxor %e" reg ", %e" reg "\n"
#define RESTORE(reg) "pop " WORD(reg) "\n.cfi_adjust_cfa_offset -" WORD_SIZE "\n" \
		     ".cfi_restore " WORD(reg) "\n"
#define LOWER_SP "sub hidden_size, " WORD("sp") "\n.cfi_adjust_cfa_offset " NUMBER(HIDDEN) "\n"
#define RAISE_SP "add hidden_size, " WORD("sp") "\n.cfi_adjust_cfa_offset -" NUMBER(HIDDEN) "\n"

#define DESCRIBED(name, body) \
	FUNCTION(name, ".cfi_startproc\n" SAVE("bp") SAVE("bx") LOWER_SP body \
		 RAISE_SP RESTORE("bx") RESTORE("bp") "ret\n.cfi_endproc\n")
#define HIDING(name, callee) DESCRIBED(name, "call " callee "\n")

#define REALIGN_BY(reg) "mov " WORD("sp") ", " WORD(reg) "\n.cfi_remember_state\n" \
			".cfi_def_cfa_register " WORD(reg) "\n" \
			"sub $64, " WORD("sp") "\nand $-64, " WORD("sp") "\n"

/* As in OpenSSL's assembly: CFA = *(sp + 8) + the size of the frame. */
DESCRIBED("cfa_on_stack", REALIGN_BY("ax") "mov " WORD("ax") ", 8(" WORD("sp") ")\n"
	  ".cfi_escape 0x0f, 5, " DW_OP_BREG_SP ", 8, 0x06, 0x23, "
	  NUMBER(HIDDEN) " + 3 * " WORD_SIZE "\n"
	  "call inner\nmov 8(" WORD("sp") "), " WORD("sp") "\n.cfi_restore_state\n");

/* As in the dynamic linker's resolver. The callee saves bx, and clears it. */
DESCRIBED("cfa_in_register", REALIGN_BY("bx")
	  "call hiding_inner\nmov " WORD("bx") ", " WORD("sp") "\n.cfi_restore_state\n");
