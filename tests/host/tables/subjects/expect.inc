/* SPDX-License-Identifier: GPL-2.0-only */
/* Macros for assembly files that state the rule of each instruction, as the table tool prints it. */

/* The section .expected lists the address of each such instruction, and its rule. */
.macro expect rule
.Lexpected\@:
	nop
	.pushsection .expected, ""
	.dc.a .Lexpected\@
	.asciz "\rule"
	.popsection
.endm

/* A function of one instruction, whose CFI is these bytes. */
.macro escaped rule, bytes:vararg
	.cfi_startproc
	.cfi_escape \bytes
	expect "\rule"
	.cfi_endproc
.endm
