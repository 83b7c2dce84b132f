// SPDX-License-Identifier: GPL-2.0-only
/* Finds the BPF code that holds an address. */
#include <linux/bpf.h>

#include <arch/machine.h>

#ifdef HAVE_BPF_KSYM

static const struct bpf_ksym *look_up(unsigned long ip)
{
	const struct bpf_ksym *symbol = static_call(call_bpf_lookup)(ip);

	/* Newer kernels count the address after an image as its own, but the next begins there. */
	return symbol && ip == symbol->end ? static_call(call_bpf_lookup)(ip + 1) : symbol;
}

#else

static const struct bpf_ksym *look_up(unsigned long ip)
{
	static const struct bpf_ksym any_program = { .name = "", .prog = true };

	return static_call(call_bpf_lookup)(ip) ? &any_program : NULL;
}

#endif

const struct bpf_ksym *bpf_symbol_at(unsigned long ip)
{
	return in_module_space(ip) && symbol_addresses[SYMBOL_BPF_LOOKUP] ? look_up(ip) : NULL;
}

const struct bpf_ksym *bpf_trampoline_at(unsigned long ip)
{
	const struct bpf_ksym *symbol = bpf_symbol_at(ip);

	return symbol && !symbol->prog && str_has_prefix(symbol->name, "bpf_trampoline_") ? symbol :
											   NULL;
}
