/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules that i386 files have, whose CFI numbers the registers in another way. */
#include "expect.inc"

	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined eip
	expect "outermost"
	call elsewhere@PLT
	.cfi_endproc

	.cfi_startproc
	expect "plain cfa=sp+4 ra=[cfa-4]"
	.cfi_def_cfa ebp, 8
	.cfi_offset ebp, -8
	.cfi_offset ebx, -12
	.cfi_remember_state
	.cfi_def_cfa esp, 4
	.cfi_restore ebp
	.cfi_restore ebx
	expect "plain cfa=sp+4 ra=[cfa-4]"
	.cfi_restore_state
	expect "record cfa=fp+8 ra=[cfa-4] fp=[cfa-8] base=[cfa-12]"
	.cfi_endproc
	expect "none"

	/* gcc realigns the stack in main(). */
	.cfi_startproc
	.cfi_def_cfa ecx, 0
	expect "unusual cfa=r1+0 ra=[cfa-4]"
	.cfi_escape 0x10, 5, 2, 0x75, 0
	.cfi_escape 0x0f, 3, 0x75, 0x78, 0x06
	.cfi_escape 0x10, 3, 2, 0x75, 0x7c
	expect "unusual cfa=[fp-8] ra=[cfa-4] fp=[fp+0] base=[fp-4]"
	.cfi_endproc

	.cfi_startproc
	.cfi_signal_frame
	expect "signal"
	.cfi_endproc

	.section .far, "ax"
	.cfi_startproc
	.cfi_def_cfa_offset 48
	expect "plain cfa=sp+48 ra=[cfa-4]"
	.cfi_endproc

	.section .note.GNU-stack, ""
