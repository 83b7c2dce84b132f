/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules that x86-64 files have. Registers are printed as instructions number them. */
#include "expect.inc"

	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined rip
	expect "outermost"
	call elsewhere@PLT
	.cfi_endproc

	/* A frame record, with a return in the middle. */
	.cfi_startproc
	.cfi_personality 0x1b, personality
	.cfi_lsda 0x1b, personality
	expect "plain cfa=sp+8 ra=[cfa-8]"
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	expect "plain cfa=sp+16 ra=[cfa-8] fp=[cfa-16]"
	.cfi_def_cfa_register rbp
	expect "record cfa=fp+16 ra=[cfa-8] fp=[cfa-16]"
	.cfi_offset rbx, -40
	.cfi_offset r12, -24
	.cfi_remember_state
	.cfi_restore rbx
	.cfi_remember_state
	.cfi_def_cfa rsp, 8
	.cfi_same_value rbp
	expect "plain cfa=sp+8 ra=[cfa-8]"
	.cfi_restore_state
	expect "record cfa=fp+16 ra=[cfa-8] fp=[cfa-16]"
	.cfi_restore_state
	.skip 300, 0x90
	expect "record cfa=fp+16 ra=[cfa-8] fp=[cfa-16] base=[cfa-40]"
	.cfi_endproc
personality:
	expect "none"

	/* gcc realigns the stack. */
	.cfi_startproc
	.cfi_def_cfa r10, 0
	expect "unusual cfa=r10+0 ra=[cfa-8]"
	.cfi_escape 0x10, 6, 2, 0x76, 0
	.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06
	.cfi_escape 0x10, 3, 2, 0x76, 0x70
	expect "unusual cfa=[fp-8] ra=[cfa-8] fp=[fp+0] base=[fp-16]"
	.cfi_def_cfa rsp, 8
	.cfi_restore rbp
	.cfi_restore rbx
	expect "plain cfa=sp+8 ra=[cfa-8]"
	.cfi_endproc

	/* OpenSSL's SHA-1 and the dynamic linker's resolver keep sp in another register. */
	.cfi_startproc
	.cfi_def_cfa_register r11
	expect "unusual cfa=r11+8 ra=[cfa-8]"
	.cfi_def_cfa rbx, 32
	.cfi_offset rbx, -32
	expect "unusual cfa=r3+32 ra=[cfa-8] base=[cfa-32]"
	.cfi_endproc

	/* vfork() and longjmp() keep the caller's frame in registers. */
	.cfi_startproc
	.cfi_def_cfa_offset 0
	.cfi_register rip, rdi
	expect "unusual cfa=sp+0 ra=r7+0"
	.cfi_def_cfa rdi, 0
	.cfi_register rip, rdx
	.cfi_register rsp, r8
	.cfi_register rbp, r9
	.cfi_offset rbx, 0
	expect "unusual cfa=r7+0 ra=r2+0 sp=r8+0 fp=r9+0 base=[cfa+0]"
	.cfi_endproc

	/* The farthest slot of a plain rule, and the next one. */
	.cfi_startproc
	.cfi_def_cfa_offset 1 << 24
	.cfi_offset rbp, -2040
	expect "plain cfa=sp+16777216 ra=[cfa-8] fp=[cfa-2040]"
	.cfi_offset rbp, -2048
	expect "unusual cfa=sp+16777216 ra=[cfa-8] fp=[cfa-2048]"
	.cfi_undefined rbp
	/* DW_CFA_val_offset */
	.cfi_escape 0x14, 3, 2
	expect "unusual cfa=sp+16777216 ra=[cfa-8] fp=? base=cfa-16"
	.cfi_endproc

	.cfi_startproc
	.cfi_signal_frame
	expect "signal"
	.cfi_endproc

	/* OCaml calls C on another stack. */
	.cfi_startproc
	.cfi_signal_frame
	expect "plain cfa=sp+8 ra=[cfa-8]"
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	expect "unusual cfa=[sp+8]+8 ra=[cfa-8]"
	.cfi_endproc

	/* OpenSSL's SHA-256 keeps the old sp in the frame, and in the red zone. */
	escaped "unusual cfa=[sp+88]+8 ra=[cfa-8]", 0x0f, 6, 0x77, 0xd8, 0, 0x06, 0x23, 8
	escaped "unusual cfa=[sp-8]+8 ra=[cfa-8]", 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
	/* An expression that says what a plain rule can. */
	escaped "plain cfa=sp+24 ra=[cfa-8]", 0x0f, 6, 0x77, 8, 0x32, 0x33, 0x24, 0x22
	/* DW_CFA_def_cfa_sf, DW_CFA_GNU_args_size and DW_CFA_offset_extended_sf */
	escaped "plain cfa=fp+32 ra=[cfa-8] fp=[cfa-24]", 0x12, 6, 0x7c, 0x2e, 16, 0x11, 6, 3
	/* No rule has two registers, or two loads. */
	escaped "none", 0x0f, 5, 0x77, 0, 0x79, 0, 0x22
	escaped "none", 0x0f, 4, 0x77, 0, 0x06, 0x06

	/* How bfd describes a PLT: an entry has pushed a word from its byte 11 on. */
	.balign 16
	.cfi_startproc
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	.skip 64 + 10, 0x90
	expect "plain cfa=sp+8 ra=[cfa-8]"
	expect "plain cfa=sp+16 ra=[cfa-8]"
	.skip 4, 0x90
	expect "plain cfa=sp+8 ra=[cfa-8]"
	.cfi_endproc

	/* A cold part begins in the middle of its function's frame. */
	.section .far, "ax"
	.cfi_startproc
	.cfi_def_cfa_offset 48
	.cfi_offset rbx, -16
	expect "plain cfa=sp+48 ra=[cfa-8] base=[cfa-16]"
	.cfi_endproc

	.section .note.GNU-stack, ""
