// SPDX-License-Identifier: GPL-2.0-only
/* Finds the kernel's unexported symbols once, at load, and points the static calls at them. */
#include <callchain_fix/compat.h>
#include <arch/machine.h>
#include <callchain_fix/symbols.h>

struct symbol {
	/* Every name that it has had; the first is the one in messages. */
	const char *names[3];
	struct static_call_key *key;
	void *trampoline;
	bool wrapped;
	bool sized;
};

#define MAX_SITE_INDEX (IS_ENABLED(CONFIG_ARM64) ? 2 : 1)
#define CALLED_BY(call) .key = &STATIC_CALL_KEY(call), .trampoline = STATIC_CALL_TRAMP_ADDR(call)

DEFINE_STATIC_CALL_NULL(call_lookup_name, kallsyms_lookup_name);
DEFINE_STATIC_CALL_NULL(call_ftrace_location, ftrace_location);
DEFINE_STATIC_CALL_NULL(stock_get_callchain, get_perf_callchain);
DEFINE_STATIC_CALL_NULL(stock_callchain_kernel, perf_callchain_kernel);
DEFINE_STATIC_CALL_NULL(stock_callchain_user, perf_callchain_user);
DEFINE_STATIC_CALL_NULL(stock_get_regs_user, perf_get_regs_user);
DEFINE_STATIC_CALL_NULL(stock_save_user_stack, save_user_stack_type);
DEFINE_STATIC_CALL_NULL(call_save_user_stack, save_user_stack_type);
DEFINE_STATIC_CALL_NULL(stock_defer_stack, defer_stack_type);
DEFINE_STATIC_CALL_NULL(call_event_output, perf_event_output);
DEFINE_STATIC_CALL_NULL(call_symbol_extent, kallsyms_lookup_size_offset);
DEFINE_STATIC_CALL_NULL(call_kernel_text, __kernel_text_address);
DEFINE_STATIC_CALL_NULL(call_module_of_text, __module_text_address);
DEFINE_STATIC_CALL_NULL(call_bpf_lookup, bpf_lookup_type);
DEFINE_STATIC_CALL_NULL(call_uprobe_trampoline, uprobe_trampoline_type);
DEFINE_STATIC_CALL_NULL(call_graph_return, ftrace_graph_ret_addr);
DEFINE_STATIC_CALL_NULL(call_get_kprobe, get_kprobe);
DEFINE_STATIC_CALL_NULL(call_mmput_async, mmput_async);
#ifdef CONFIG_X86
/* The walks need this one even where it cannot be hooked. */
DEFINE_STATIC_CALL(stock_copy_from_user, copy_from_user_nmi);
DEFINE_STATIC_CALL_NULL(call_uaccess_okay, uaccess_okay_type);
DEFINE_STATIC_CALL_NULL(call_get_stack_info, get_stack_info);
DEFINE_STATIC_CALL_NULL(call_guest_flags, guest_flags_type);
DEFINE_STATIC_CALL_NULL(call_is_ftrace_trampoline, is_ftrace_trampoline);
DEFINE_STATIC_CALL_NULL(call_is_insn_slot, __is_insn_slot_addr);
#else
DEFINE_STATIC_CALL_NULL(stock_output_forward, perf_output_begin_forward);
DEFINE_STATIC_CALL_NULL(stock_output_backward, perf_output_begin_backward);
#endif

static const struct symbol symbols[SYMBOL_COUNT] = {
	[SYMBOL_FTRACE_LOCATION] = { { "ftrace_location" }, CALLED_BY(call_ftrace_location) },
	[SYMBOL_EXTENT] = { { "kallsyms_lookup_size_offset" }, CALLED_BY(call_symbol_extent) },
	[SYMBOL_FTRACE_ENABLED] = { { "ftrace_enabled" } },
	[SYMBOL_FTRACE_DISABLED] = { { "ftrace_disabled" } },
	[SYMBOL_GET_CALLCHAIN] = {
		{ "get_perf_callchain" }, CALLED_BY(stock_get_callchain), .wrapped = true },
	[SYMBOL_CALLCHAIN_KERNEL] = {
		{ "perf_callchain_kernel" }, CALLED_BY(stock_callchain_kernel), .wrapped = true },
	[SYMBOL_CALLCHAIN_USER] = {
		{ "perf_callchain_user" }, CALLED_BY(stock_callchain_user), .wrapped = true },
	[SYMBOL_GET_REGS_USER] = {
		{ "perf_get_regs_user" }, CALLED_BY(stock_get_regs_user), .wrapped = true },
	[SYMBOL_SAVE_USER_STACK] = {
		{ "stack_trace_save_user" }, CALLED_BY(stock_save_user_stack), .wrapped = true },
	[SYMBOL_SAVE_USER_STACK_ENTRY] = {
		{ "stack_trace_save_user" }, CALLED_BY(call_save_user_stack) },
	[SYMBOL_DEFER_STACK] = {
		{ "unwind_deferred_request" }, CALLED_BY(stock_defer_stack), .wrapped = true },
	[SYMBOL_EVENT_OUTPUT] = { { "perf_event_output" }, CALLED_BY(call_event_output) },
	[SYMBOL_KERNEL_TEXT] = { { "__kernel_text_address" }, CALLED_BY(call_kernel_text) },
	[SYMBOL_TEXT_START] = { { "_stext" } },
	[SYMBOL_TEXT_END] = { { "_etext" } },
	[SYMBOL_MODULE_OF_TEXT] = { { "__module_text_address" }, CALLED_BY(call_module_of_text) },
	[SYMBOL_BPF_LOOKUP] = { { BPF_LOOKUP_FUNCTION }, CALLED_BY(call_bpf_lookup) },
	[SYMBOL_UPROBE_TRAMPOLINE] = {
		{ "uprobe_get_trampoline_vaddr" }, CALLED_BY(call_uprobe_trampoline) },
	[SYMBOL_KRETPROBE_TRAMPOLINE] = {
		{ "arch_rethook_trampoline", "__kretprobe_trampoline", "kretprobe_trampoline" },
		.sized = true },
	[SYMBOL_GRAPH_TRAMPOLINE] = { { "return_to_handler" }, .sized = true },
	[SYMBOL_GRAPH_RETURN] = { { "ftrace_graph_ret_addr" }, CALLED_BY(call_graph_return) },
	[SYMBOL_KRETPROBE_TABLE] = { { "kretprobe_inst_table" } },
	[SYMBOL_FTRACE_CALLER] = { { "ftrace_caller" } },
	[SYMBOL_FTRACE_REGS_CALLER] = { { "ftrace_regs_caller" } },
	[SYMBOL_GET_KPROBE] = { { "get_kprobe" }, CALLED_BY(call_get_kprobe) },
	[SYMBOL_SYSCALL_ENTER] = { { "perf_syscall_enter" }, .sized = true },
	[SYMBOL_SYSCALL_EXIT] = { { "perf_syscall_exit" }, .sized = true },
	[SYMBOL_MMPUT_ASYNC] = { { "mmput_async" }, CALLED_BY(call_mmput_async) },
#ifdef CONFIG_X86
	[SYMBOL_COPY_FROM_USER] = {
		{ "copy_from_user_nmi" }, CALLED_BY(stock_copy_from_user), .wrapped = true },
	[SYMBOL_UACCESS_OKAY] = { { "nmi_uaccess_okay" }, CALLED_BY(call_uaccess_okay) },
	[SYMBOL_GET_STACK_INFO] = { { "get_stack_info" }, CALLED_BY(call_get_stack_info) },
	[SYMBOL_GUEST_FLAGS] = { { GUEST_FLAGS_FUNCTION }, CALLED_BY(call_guest_flags) },
	[SYMBOL_IS_FTRACE_TRAMPOLINE] = {
		{ "is_ftrace_trampoline" }, CALLED_BY(call_is_ftrace_trampoline) },
	[SYMBOL_FTRACE_TAIL] = { { "ftrace_regs_caller_end", "ftrace_regs_call" }, .sized = true },
	[SYMBOL_THUNKS_START] = { { "__x86_indirect_thunk_rax", "__x86_indirect_thunk_eax" } },
	[SYMBOL_THUNKS_END] = { { "__indirect_thunk_end", "__static_call_text_start" } },
	[SYMBOL_STATIC_CALLS_START] = { { "__static_call_text_start" } },
	[SYMBOL_STATIC_CALLS_END] = { { "__static_call_text_end" } },
	[SYMBOL_SRSO_RETURN] = { { "srso_alias_safe_ret", "srso_safe_ret_alias" }, .sized = true },
	[SYMBOL_SRSO_THUNK] = { { "srso_alias_return_thunk" }, .sized = true },
	[SYMBOL_SRSO_UNTRAIN] = {
		{ "srso_alias_untrain_ret", "srso_untrain_ret_alias" }, .sized = true },
	[SYMBOL_CURRENT_KPROBE] = { { "current_kprobe" } },
	[SYMBOL_KPROBE_STATE] = { { "kprobe_ctlblk" } },
	[SYMBOL_IS_INSN_SLOT] = { { "__is_insn_slot_addr" }, CALLED_BY(call_is_insn_slot) },
	[SYMBOL_KPROBE_SLOTS] = { { "kprobe_insn_slots" } },
	[SYMBOL_KPROBE_BUFFERS] = { { "kprobe_optinsn_slots" } },
	[SYMBOL_OPTIMISED_CALLBACK] = { { "optimized_callback" } },
#else
	[SYMBOL_OUTPUT_FORWARD] = {
		{ "perf_output_begin_forward" }, CALLED_BY(stock_output_forward), .wrapped = true },
	[SYMBOL_OUTPUT_BACKWARD] = {
		{ "perf_output_begin_backward" }, CALLED_BY(stock_output_backward),
		.wrapped = true },
	[SYMBOL_FTRACE_TAIL] = { { "ftrace_stub" } },
	[SYMBOL_ENTRY_START] = { { "__entry_text_start" } },
	[SYMBOL_ENTRY_END] = { { "__entry_text_end" } },
#endif
};

unsigned long symbol_addresses[SYMBOL_COUNT] __ro_after_init;
unsigned long symbol_sizes[SYMBOL_COUNT] __ro_after_init;

const char *symbol_name(enum symbol_id id)
{
	return symbols[id].names[0];
}

/* A disabled kprobe is never armed, so this patches no text. */
static int __init find_lookup_function(void)
{
	struct kprobe probe = {
		.symbol_name = "kallsyms_lookup_name",
		.flags = KPROBE_FLAG_DISABLED,
	};
	int err = register_kprobe(&probe);

	if (err) {
		pr_err("cannot find %s with a kprobe " ERROR_FORMAT "\n", probe.symbol_name,
		       ERROR_VALUE(err));
		return err;
	}
	static_call_update(call_lookup_name, (typeof(&kallsyms_lookup_name))probe.addr);
	unregister_kprobe(&probe);
	return 0;
}

unsigned long __init look_up_symbol(const char *name)
{
	unsigned long address = static_call(call_lookup_name)(name);
	char description[KSYM_SYMBOL_LEN];

	/* Older kernels search the whole table for each name. */
	cond_resched();
	/* A module's symbol of that name is something else, and can be unloaded. */
	sprint_symbol_no_offset(description, address);
	return strchr(description, '[') ? 0 : address;
}

/* Older kernels want the site's own address, which on arm64 is not the function's first. */
static unsigned long __init ftrace_site(unsigned long function)
{
	unsigned long site = 0;
	int i;

	for (i = 0; !site && i < MAX_SITE_INDEX && symbol_addresses[SYMBOL_FTRACE_LOCATION]; i++)
		site = static_call(call_ftrace_location)(function + i * MCOUNT_INSN_SIZE);
	return site;
}

static unsigned long __init find(const struct symbol *symbol)
{
	unsigned long address = 0;
	int i;

	for (i = 0; !address && i < ARRAY_SIZE(symbol->names) && symbol->names[i]; i++)
		address = look_up_symbol(symbol->names[i]);
	return address && symbol->wrapped ? ftrace_site(address) : address;
}

int __init symbols_init(void)
{
	int id, err = find_lookup_function();

	if (err)
		return err;

	for (id = 0; id < SYMBOL_COUNT; id++) {
		const struct symbol *symbol = &symbols[id];
		unsigned long address = find(symbol);

		symbol_addresses[id] = address;
		if (address && symbol->sized && symbol_addresses[SYMBOL_EXTENT])
			static_call(call_symbol_extent)(address, &symbol_sizes[id], NULL);
		if (!address || !symbol->key)
			continue;
		/* Entering behind the ftrace site cannot come back into the wrapper. */
		if (symbol->wrapped)
			address += MCOUNT_INSN_SIZE;
		__static_call_update(symbol->key, symbol->trampoline, (void *)address);
	}
	find_unlisted_data();
	return 0;
}
