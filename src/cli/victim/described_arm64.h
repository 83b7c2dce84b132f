/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that only unwind data describes, for arm64. Their return addresses are signed. */

#define JUMP "b"
#define MOVE_SP(operation, sign) "adrp x9, hidden_size\nldr x9, [x9, :lo12:hidden_size]\n" \
	operation " sp, sp, x9\n.cfi_adjust_cfa_offset " sign NUMBER(HIDDEN) "\n"

#define DESCRIBED(name, body) \
	FUNCTION(name, ".cfi_startproc\npaciasp\n.cfi_negate_ra_state\n" \
		 "stp x30, x29, [sp, -16]!\n.cfi_def_cfa_offset 16\n" \
		 ".cfi_offset x30, -16\n.cfi_offset x29, -8\nmov x29, 0\n" \
		 MOVE_SP("sub", "") body MOVE_SP("add", "-") \
		 "ldp x30, x29, [sp], 16\n.cfi_def_cfa_offset 0\n.cfi_restore x29, x30\n" \
		 "autiasp\n.cfi_negate_ra_state\nret\n.cfi_endproc\n")
#define HIDING(name, callee) DESCRIBED(name, "bl " callee "\n")

#define REALIGN_BY(reg) "mov " reg ", sp\n.cfi_remember_state\n.cfi_def_cfa_register " reg "\n" \
			"sub x10, sp, 64\nand sp, x10, -64\n"

/* CFA = *(sp + 8) + the size of the frame. */
DESCRIBED("cfa_on_stack", REALIGN_BY("x9") "str x9, [sp, 8]\n"
	  ".cfi_escape 0x0f, 5, 0x8f, 8, 0x06, 0x23, " NUMBER(HIDDEN) " + 16\n"
	  "bl inner\nldr x9, [sp, 8]\nmov sp, x9\n.cfi_restore_state\n");

/* x29 points at no frame record. The callee saves it, and clears it. */
DESCRIBED("cfa_in_register", "stp xzr, xzr, [sp]\n" REALIGN_BY("x29")
	  "bl hiding_inner\nmov sp, x29\n.cfi_restore_state\n");
