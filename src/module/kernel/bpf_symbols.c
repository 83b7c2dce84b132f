// SPDX-License-Identifier: GPL-2.0-only
/* Finds the BPF code that holds an address. */
#include <linux/bpf.h>

#include <arch/machine.h>

const struct bpf_ksym *bpf_symbol_at(unsigned long ip)
{
	const struct bpf_ksym *symbol;

	if (!in_module_space(ip) || !symbol_addresses[SYMBOL_BPF_KSYM_FIND])
		return NULL;
	symbol = static_call(call_bpf_ksym_find)(ip);
	/* Newer kernels count the address after an image as its own, but the next begins there. */
	return symbol && ip == symbol->end ? static_call(call_bpf_ksym_find)(ip + 1) : symbol;
}

const struct bpf_ksym *bpf_trampoline_at(unsigned long ip)
{
	const struct bpf_ksym *symbol = bpf_symbol_at(ip);

	return symbol && !symbol->prog && str_has_prefix(symbol->name, "bpf_trampoline_") ? symbol :
											   NULL;
}
