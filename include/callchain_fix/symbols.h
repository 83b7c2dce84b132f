/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's unexported symbols. Functions are reached by static calls: with IBT the kernel
 * seals them, and a call through a pointer would crash the host.
 */
#ifndef CALLCHAIN_FIX_SYMBOLS_H
#define CALLCHAIN_FIX_SYMBOLS_H

#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/mm.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <asm/stacktrace.h>

#include <callchain_fix/compat.h>

enum symbol_id {
	SYMBOL_FTRACE_LOCATION,
	SYMBOL_EXTENT,
	SYMBOL_FTRACE_ENABLED,
	SYMBOL_FTRACE_DISABLED,
	SYMBOL_GET_CALLCHAIN,
	SYMBOL_CALLCHAIN_KERNEL,
	SYMBOL_CALLCHAIN_USER,
	SYMBOL_GET_REGS_USER,
	SYMBOL_COPY_FROM_USER,
	SYMBOL_SAVE_USER_STACK,
	SYMBOL_SAVE_USER_STACK_ENTRY,
	SYMBOL_DEFER_STACK,
	SYMBOL_OUTPUT_FORWARD,
	SYMBOL_OUTPUT_BACKWARD,
	SYMBOL_UACCESS_OKAY,
	SYMBOL_EVENT_OUTPUT,
	SYMBOL_GET_STACK_INFO,
	SYMBOL_GUEST_FLAGS,
	SYMBOL_KERNEL_TEXT,
	SYMBOL_TEXT_START,
	SYMBOL_TEXT_END,
	SYMBOL_MODULE_OF_TEXT,
	SYMBOL_BPF_LOOKUP,
	SYMBOL_UPROBE_TRAMPOLINE,
	SYMBOL_KRETPROBE_TRAMPOLINE,
	SYMBOL_GRAPH_TRAMPOLINE,
	SYMBOL_GRAPH_RETURN,
	SYMBOL_KRETPROBE_TABLE,
	SYMBOL_IS_FTRACE_TRAMPOLINE,
	SYMBOL_FTRACE_CALLER,
	SYMBOL_FTRACE_REGS_CALLER,
	SYMBOL_FTRACE_TAIL,
	SYMBOL_THUNKS_START,
	SYMBOL_THUNKS_END,
	SYMBOL_STATIC_CALLS_START,
	SYMBOL_STATIC_CALLS_END,
	SYMBOL_SRSO_RETURN,
	SYMBOL_SRSO_THUNK,
	SYMBOL_SRSO_UNTRAIN,
	SYMBOL_GET_KPROBE,
	SYMBOL_CURRENT_KPROBE,
	SYMBOL_KPROBE_STATE,
	SYMBOL_IS_INSN_SLOT,
	SYMBOL_KPROBE_SLOTS,
	SYMBOL_KPROBE_BUFFERS,
	SYMBOL_OPTIMISED_CALLBACK,
	SYMBOL_ENTRY_START,
	SYMBOL_ENTRY_END,
	SYMBOL_SYSCALL_ENTER,
	SYMBOL_SYSCALL_EXIT,
	SYMBOL_MMPUT_ASYNC,
	SYMBOL_COUNT
};

struct unwind_work;

unsigned long guest_flags_type(struct pt_regs *regs);
#ifdef HAVE_BPF_KSYM
struct bpf_ksym *bpf_lookup_type(unsigned long address);
#else
bool bpf_lookup_type(unsigned long address);
#endif
unsigned int save_user_stack_type(unsigned long *store, unsigned int size);
int defer_stack_type(struct unwind_work *work, u64 *cookie);
unsigned long uprobe_trampoline_type(void);
bool uaccess_okay_type(void);

/* The stock_ calls enter a wrapped function behind its hook. */
DECLARE_STATIC_CALL(stock_get_callchain, get_perf_callchain);
DECLARE_STATIC_CALL(stock_callchain_kernel, perf_callchain_kernel);
DECLARE_STATIC_CALL(stock_callchain_user, perf_callchain_user);
DECLARE_STATIC_CALL(stock_get_regs_user, perf_get_regs_user);
DECLARE_STATIC_CALL(stock_save_user_stack, save_user_stack_type);
DECLARE_STATIC_CALL(call_save_user_stack, save_user_stack_type);
DECLARE_STATIC_CALL(stock_defer_stack, defer_stack_type);
DECLARE_STATIC_CALL(call_event_output, perf_event_output);
DECLARE_STATIC_CALL(call_symbol_extent, kallsyms_lookup_size_offset);
DECLARE_STATIC_CALL(call_kernel_text, __kernel_text_address);
DECLARE_STATIC_CALL(call_module_of_text, __module_text_address);
DECLARE_STATIC_CALL(call_bpf_lookup, bpf_lookup_type);
DECLARE_STATIC_CALL(call_uprobe_trampoline, uprobe_trampoline_type);
DECLARE_STATIC_CALL(call_graph_return, ftrace_graph_ret_addr);
DECLARE_STATIC_CALL(call_get_kprobe, get_kprobe);
DECLARE_STATIC_CALL(call_mmput_async, mmput_async);
#ifdef CONFIG_X86
DECLARE_STATIC_CALL(stock_copy_from_user, copy_from_user_nmi);
DECLARE_STATIC_CALL(call_uaccess_okay, uaccess_okay_type);
DECLARE_STATIC_CALL(call_get_stack_info, get_stack_info);
DECLARE_STATIC_CALL(call_guest_flags, guest_flags_type);
DECLARE_STATIC_CALL(call_is_ftrace_trampoline, is_ftrace_trampoline);
DECLARE_STATIC_CALL(call_is_insn_slot, __is_insn_slot_addr);
#else
DECLARE_STATIC_CALL(stock_output_forward, perf_output_begin_forward);
DECLARE_STATIC_CALL(stock_output_backward, perf_output_begin_backward);
#endif

/* 0 for a symbol that the kernel lacks. For a wrapped function, its ftrace site. */
extern unsigned long symbol_addresses[SYMBOL_COUNT];
extern unsigned long symbol_sizes[SYMBOL_COUNT];

int symbols_init(void);
const char *symbol_name(enum symbol_id id);
/* Only during the load. */
unsigned long look_up_symbol(const char *name);

static inline bool in_symbol(enum symbol_id id, unsigned long address)
{
	return address - symbol_addresses[id] < symbol_sizes[id];
}

static inline bool between_symbols(enum symbol_id start, enum symbol_id end, unsigned long address)
{
	return address < symbol_addresses[end] && address >= symbol_addresses[start] &&
	       symbol_addresses[start];
}

/* Of a BPF program, trampoline or dispatcher. Classic BPF has none. */
const struct bpf_ksym *bpf_symbol_at(unsigned long ip);
const struct bpf_ksym *bpf_trampoline_at(unsigned long ip);

static inline bool is_known_text(unsigned long address)
{
	return static_call(call_kernel_text)(address);
}

#endif
