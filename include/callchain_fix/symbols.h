/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's unexported symbols. Functions are reached by static calls: with IBT the kernel
 * seals them, and a call through a pointer would crash the host.
 */
#ifndef CALLCHAIN_FIX_SYMBOLS_H
#define CALLCHAIN_FIX_SYMBOLS_H

#include <linux/perf_event.h>
#include <linux/static_call.h>

enum symbol_id {
	SYMBOL_FTRACE_LOCATION,
	SYMBOL_GET_CALLCHAIN,
	SYMBOL_CALLCHAIN_KERNEL,
	SYMBOL_CALLCHAIN_USER,
	SYMBOL_GUEST_FLAGS,
	SYMBOL_KERNEL_TEXT,
	SYMBOL_BPF_KSYM_FIND,
	SYMBOL_UPROBE_TRAMPOLINE,
	SYMBOL_KRETPROBE_TRAMPOLINE,
	SYMBOL_GRAPH_TRAMPOLINE,
	SYMBOL_COUNT
};

struct bpf_ksym;

unsigned long guest_flags_type(struct pt_regs *regs);
struct bpf_ksym *bpf_ksym_find_type(unsigned long address);
unsigned long uprobe_trampoline_type(void);

/* The stock_ calls enter a wrapped function behind its hook. */
DECLARE_STATIC_CALL(stock_get_callchain, get_perf_callchain);
DECLARE_STATIC_CALL(stock_callchain_kernel, perf_callchain_kernel);
DECLARE_STATIC_CALL(stock_callchain_user, perf_callchain_user);
DECLARE_STATIC_CALL(call_guest_flags, guest_flags_type);
DECLARE_STATIC_CALL(call_kernel_text, __kernel_text_address);
DECLARE_STATIC_CALL(call_bpf_ksym_find, bpf_ksym_find_type);
DECLARE_STATIC_CALL(call_uprobe_trampoline, uprobe_trampoline_type);

/* 0 for a symbol that the kernel lacks. For a wrapped function, its ftrace site. */
extern unsigned long symbol_addresses[SYMBOL_COUNT];

int symbols_init(void);
const char *symbol_name(enum symbol_id id);

static inline bool is_known_text(unsigned long address)
{
	return static_call(call_kernel_text)(address);
}

#endif
