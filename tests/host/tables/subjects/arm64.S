/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules that arm64 files have. A return address that is not printed is in x30. */
#include "expect.inc"

	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined x30
	expect "outermost"
	bl elsewhere
	.cfi_endproc

	/* The return address is signed while it is on the stack. */
	.cfi_startproc
	expect "plain cfa=sp+0"
	.cfi_negate_ra_state
	expect "plain cfa=sp+0"
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	.cfi_offset x19, -32
	expect "plain cfa=sp+48 ra=[cfa-40] fp=[cfa-48]"
	.cfi_def_cfa_register x29
	.cfi_remember_state
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	.cfi_negate_ra_state
	expect "plain cfa=sp+0"
	.cfi_restore_state
	expect "plain cfa=fp+48 ra=[cfa-40] fp=[cfa-48]"
	.cfi_endproc
	expect "none"

	/* gcc puts the record below the local variables. */
	.cfi_startproc
	.cfi_def_cfa_offset 4112
	.cfi_offset x29, -4112
	.cfi_offset x30, -4104
	expect "plain cfa=sp+4112 ra=[cfa-4104] fp=[cfa-4112]"
	.cfi_def_cfa_offset 131056
	.cfi_offset x29, -131056
	.cfi_offset x30, -131048
	expect "plain cfa=sp+131056 ra=[cfa-131048] fp=[cfa-131056]"
	.cfi_def_cfa_offset 131072
	.cfi_offset x29, -131072
	.cfi_offset x30, -131064
	expect "unusual cfa=sp+131072 ra=[cfa-131064] fp=[cfa-131072]"
	/* These slots lie far below the frame. */
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -4112
	.cfi_offset x30, -4104
	expect "unusual cfa=sp+16 ra=[cfa-4104] fp=[cfa-4112]"
	.cfi_endproc

	/* glibc's rawmemchr() keeps its return address in another register. */
	.cfi_startproc
	.cfi_return_column x15
	expect "unusual cfa=sp+0 ra=r15+0"
	.cfi_endproc

	.cfi_startproc
	.cfi_signal_frame
	expect "signal"
	.cfi_endproc

	/* The size of an SVE frame depends on the length of a vector. */
	escaped "none", 0x0f, 8, 0x8f, 0, 0x92, 46, 0, 0x38, 0x1e, 0x22

	/* This one signs with the second key. */
	.section .far, "ax"
	.cfi_startproc
	.cfi_b_key_frame
	.cfi_negate_ra_state
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	expect "plain cfa=sp+16 ra=[cfa-16]"
	.cfi_endproc

	.section .note.GNU-stack, ""
