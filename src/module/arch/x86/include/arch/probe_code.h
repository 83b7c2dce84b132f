/* SPDX-License-Identifier: GPL-2.0-only */
/* Recognises the code that tracers and mitigations put between a function and its caller. */
#ifndef CALLCHAIN_FIX_PROBE_CODE_H
#define CALLCHAIN_FIX_PROBE_CODE_H

#include <arch/code.h>
#include <callchain_fix/symbols.h>

#define PATCH_SIZE 5
/* retbleed=stuff counts a call with `sarq $5,%gs:depth`. The absolute form is a byte longer. */
#define RELATIVE_COUNTER "\x65\x48\xc1\x3d"
#define ABSOLUTE_COUNTER "\x65\x48\xc1\x3c"
#define COUNTER_OPCODE_SIZE 4
#define RELATIVE_COUNTER_SIZE 9

struct bpf_ksym;
struct kprobe;

/* Retpolines, return thunks and the trampolines of static calls. None has a frame. */
bool in_thunk(unsigned long ip);
/* If the instruction at @ip counts a call and ends where a function could begin, that place. */
unsigned long end_of_call_counter(unsigned long ip);
/* The register that the thunk at @ip has yet to jump through, or GPR_NONE. */
unsigned int thunk_register(unsigned long ip);
bool in_ftrace_code(unsigned long ip);
/* Whether @ip is where a function goes on after its call to ftrace or to a BPF trampoline. */
bool follows_hook_call(unsigned long ip);

struct jit_frame {
	enum frame_shape shape;
	unsigned int lowered_by;
};

/* @symbol is the one at @ip. Classic BPF has none. */
struct jit_frame jit_frame_at(unsigned long ip, const struct bpf_ksym *symbol);

/* In a BPF trampoline: does the call of the traced function end at @ip? 0 is a call by pointer. */
bool follows_traced_call(unsigned long ip, unsigned long *traced);
/* Where @trampoline enters the traced function. 0 if that jumped there, and at @ip has returned. */
unsigned long traced_function(const struct bpf_ksym *trampoline, unsigned long ip);

/* The kprobe whose handlers were given @ip, one byte into the probed instruction, or NULL. */
const struct kprobe *kprobe_trapped_at(unsigned long ip);

/* Where a kprobe's copy of an instruction came from. */
struct kprobe_copy {
	unsigned long original;
	/* If @ip lies in the code that saves and restores the registers, the end of that code. */
	unsigned long restored_at;
};

bool in_kprobe_copy(unsigned long ip);
bool find_kprobe_copy(struct kprobe_copy *copy, unsigned long ip);

/* Changes the PATCH_SIZE @bytes from @ip to what a scan must see there, were nothing traced. */
bool may_be_patched(unsigned long ip, u8 first_byte);
void undo_patch(unsigned long ip, u8 *bytes, bool in_stub);

#endif
