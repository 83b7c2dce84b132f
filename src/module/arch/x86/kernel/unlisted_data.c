// SPDX-License-Identifier: GPL-2.0-only
/*
 * Without CONFIG_KALLSYMS_ALL, finds the data of kprobes in a 32-bit kernel. There code holds whole
 * addresses, so each word in a function that uses the data is tried, until one proves to be it.
 */
#include <linux/kprobes.h>
#include <asm/e820/types.h>

#include <arch/machine.h>

#ifdef CONFIG_X86_32

#define MAX_FUNCTION_SIZE 512

DEFINE_STATIC_CALL_NULL(call_busy_begin, kprobe_busy_begin);
DEFINE_STATIC_CALL_NULL(call_busy_end, kprobe_busy_end);

static bool __init read_data(void *to, const void *from, size_t size)
{
	return from >= __va(ISA_END_ADDRESS) && is_ordinary_memory(from) &&
	       !copy_from_kernel_nofault(to, from, size);
}

static bool __init is_cache_named(unsigned long address, const char *name)
{
	struct kprobe_insn_cache cache;
	char text[32];

	return read_data(&cache, (void *)address, sizeof(cache)) &&
	       read_data(text, cache.sym, sizeof(text)) && !strncmp(text, name, sizeof(text));
}

static bool __init is_slot_cache(unsigned long address)
{
	return is_cache_named(address, KPROBE_INSN_PAGE_SYM);
}

static bool __init is_buffer_cache(unsigned long address)
{
	return is_cache_named(address, KPROBE_OPTINSN_PAGE_SYM);
}

static unsigned long __init read_per_cpu(unsigned long address)
{
	unsigned long word;

	return read_data(&word, this_cpu_ptr((void __percpu __force *)address), sizeof(word)) ?
	       word : ULONG_MAX;
}

/* kprobe_busy_begin() makes a dummy the running kprobe. Gives the word meanwhile, and after. */
static void __init watch_per_cpu(unsigned long address, unsigned long *busy, unsigned long *idle)
{
	unsigned long flags;

	preempt_disable();
	local_irq_save(flags);
	static_call(call_busy_begin)();
	*busy = read_per_cpu(address);
	static_call(call_busy_end)();
	*idle = read_per_cpu(address);
	local_irq_restore(flags);
	preempt_enable();
}

static bool __init is_running_kprobe(unsigned long address)
{
	unsigned long busy, idle;

	watch_per_cpu(address, &busy, &idle);
	return !idle && virt_addr_valid((void *)busy);
}

static bool __init is_kprobe_state(unsigned long address)
{
	unsigned long busy, idle;

	watch_per_cpu(address + offsetof(struct kprobe_ctlblk, kprobe_status), &busy, &idle);
	return busy == KPROBE_HIT_ACTIVE && idle == busy;
}

static __always_inline void find_in(const char *name, enum symbol_id id,
				    bool (*proves)(unsigned long address))
{
	unsigned long start, size, word, at, found = 0;

	if (symbol_addresses[id])
		return;
	start = look_up_symbol(name);
	if (!start || !static_call(call_symbol_extent)(start, &size, NULL))
		return;
	for (at = 0; at + sizeof(word) <= min_t(size_t, size, MAX_FUNCTION_SIZE); at++) {
		memcpy(&word, (void *)start + at, sizeof(word));
		if (word < PAGE_OFFSET || word == found || !proves(word))
			continue;
		if (found)
			return;
		found = word;
	}
	symbol_addresses[id] = found;
}

void __init find_unlisted_data(void)
{
	unsigned long begin = look_up_symbol("kprobe_busy_begin");
	unsigned long end = look_up_symbol("kprobe_busy_end");

	if (!begin || !end || !symbol_addresses[SYMBOL_EXTENT])
		return;
	static_call_update(call_busy_begin, (typeof(&kprobe_busy_begin))begin);
	static_call_update(call_busy_end, (typeof(&kprobe_busy_end))end);

	find_in("kprobe_busy_begin", SYMBOL_CURRENT_KPROBE, is_running_kprobe);
	find_in("kprobe_busy_begin", SYMBOL_KPROBE_STATE, is_kprobe_state);
	find_in("kprobe_get_kallsym", SYMBOL_KPROBE_SLOTS, is_slot_cache);
	find_in("kprobe_get_kallsym", SYMBOL_KPROBE_BUFFERS, is_buffer_cache);
}

#else

void __init find_unlisted_data(void)
{
}

#endif
