// SPDX-License-Identifier: GPL-2.0-only
/* Without CONFIG_KALLSYMS_ALL, finds the table of pending kretprobes by being listed in it. */
#include <linux/hash.h>
#include <linux/kprobes.h>

#include <callchain_fix/arch.h>
#include <callchain_fix/compat.h>
#include <callchain_fix/return_hooks.h>

#ifdef HAVE_KRETPROBE_TABLE

/* Runs with the bucket locked. Its records are allocated, and only its head is in the image. */
static int note_bucket(struct kretprobe_instance *record, struct pt_regs *regs)
{
	struct hlist_node **link = record->hlist.pprev;

	while (virt_addr_valid(link))
		link = container_of(link, struct hlist_node, next)->pprev;
	symbol_addresses[SYMBOL_KRETPROBE_TABLE] =
		(unsigned long)((struct hlist_head *)link - hash_ptr(current, KRETPROBE_HASH_BITS));
	return 0;
}

static noinline void be_probed(void)
{
	barrier();
}

void __init find_unlisted_data(void)
{
	static struct kretprobe probe = { .handler = note_bucket, .maxactive = 1 };
	void (*function)(void) = be_probed;

	probe.kp.addr = (void *)function;
	if (symbol_addresses[SYMBOL_KRETPROBE_TABLE] || register_kretprobe(&probe))
		return;
	/* Or the compiler might call a copy. */
	OPTIMIZER_HIDE_VAR(function);
	function();
	unregister_kretprobe(&probe);
}

#else

void __init find_unlisted_data(void)
{
}

#endif
