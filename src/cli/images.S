/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds the BPF objects and the victims into the command, each as a struct image. */

.macro image name, file
	.section .rodata
	.balign 8
	.globl \name
\name:
	.quad 2f - 1f
1:	.incbin "\file"
2:
.endm

image observer_image, observer.bpf.o
image subjects_image, subjects.bpf.o
image locator_image, locator.bpf.o
#ifdef __LP64__
image victim64_image, victim64
image described64_image, described64
#endif
#ifndef __aarch64__
image victim32_image, victim32
image described32_image, described32
#endif

.section .note.GNU-stack, "", @progbits
