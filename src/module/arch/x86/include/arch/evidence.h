/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel fixups of x86 share with each other, and with their part of the walk. */
#ifndef CALLCHAIN_FIX_X86_EVIDENCE_H
#define CALLCHAIN_FIX_X86_EVIDENCE_H

#include <callchain_fix/kernel_walk.h>

/* Only code is safe to read: a 32-bit kernel maps devices among its modules. */
bool is_code(unsigned long address);
bool follows_call(unsigned long ip);
bool is_return_address(unsigned long ip);
bool scan_frame(struct walk_context *context, const struct kernel_frame *frame, enum code_kind kind,
		unsigned long until);
/* The slot that the walk's frame returns through, and the frame pointer that it returns with. */
bool find_return(struct kernel_walk *walk, enum code_kind kind, unsigned long *slot,
		 unsigned long *fp);
/* Like unwinder_return_from(), but only to an address that a call has pushed. */
bool return_from(struct kernel_walk *walk, struct unwinder *unwinder, unsigned long slot);
/* Goes to @caller, and counts a repair if the kernel would have gone elsewhere. */
bool take_step(struct kernel_walk *walk, const struct unwinder *caller, enum fixup_id id);

/* The frame is in no text that the kernel knows. Is it a thunk, or classic BPF? */
bool probe_frames_knows(struct kernel_walk *walk);
bool jit_frames_knows(struct kernel_walk *walk);

void fast_unwind_init(void);
/* Puts the walk on the frame that incomplete @regs name, without unwinding the tracer. */
bool fast_unwind_skips_tracer(struct kernel_walk *walk, struct pt_regs *regs);

#endif
