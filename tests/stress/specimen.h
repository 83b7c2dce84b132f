/* SPDX-License-Identifier: GPL-2.0-only */
/* A small library whose copies are forged. It needs no loader, so its headers may say anything. */
#ifndef SPECIMEN_H
#define SPECIMEN_H

/* Each function's CFI has room for lies, in instructions that say nothing: DW_CFA_GNU_args_size. */
#define FILLER 0x2e
#define FILLER_SIZE 32

/* Fills some frames with @bait, and calls @visit from under them. */
void specimen(void (*visit)(void), unsigned long bait);

#endif
