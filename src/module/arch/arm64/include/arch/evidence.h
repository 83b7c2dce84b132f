/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel fixups of arm64 share with each other, and with their part of the walk. */
#ifndef CALLCHAIN_FIX_ARM64_EVIDENCE_H
#define CALLCHAIN_FIX_ARM64_EVIDENCE_H

#include <callchain_fix/kernel_walk.h>

/* Whether @ip is where a function goes on after its call to ftrace or to a BPF trampoline. */
bool follows_hook_call(unsigned long ip);
/* In a BPF trampoline: does the call of the traced function end at @ip? */
bool follows_traced_call(unsigned long ip);
bool is_return_address(unsigned long ip);

bool scan_frame(struct walk_context *context, const struct kernel_frame *frame,
		enum code_kind kind);
/* Steps from an interrupted frame to the caller that its code shows, on behalf of fixup @id. */
bool step_by_code(struct kernel_walk *walk, enum code_kind kind, enum fixup_id id);

/* @regs are a kretprobe handler's, whose pc older kernels do not set. */
void kretprobe_name_handler(struct kernel_walk *walk);
/* The walk is on a function that has called an fprobe, whose stub has @record for its caller. */
void kernel_caller_enters(struct kernel_walk *walk, const unsigned long *record);

#endif
