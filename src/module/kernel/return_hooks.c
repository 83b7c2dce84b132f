// SPDX-License-Identifier: GPL-2.0-only
/*
 * Searches the records of pending return hooks. Each hook on a slot keeps what the one before it
 * put there, so in whatever order they are stacked, exactly one record holds no trampoline.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <callchain_fix/compat.h>
#include <arch/machine.h>
#include <callchain_fix/return_hooks.h>

#define MAX_RECORDS 512
#define RECORD_WORK 3
/* Of the stack below a hooked frame, which holds the trampoline's registers and the handler. */
#define HANDLER_WORDS 192
#define UNLINKED_WORK 40
#define MAX_HOOKS_ON_A_SLOT 8

static unsigned long return_in(const struct return_record *record, unsigned long low,
			       unsigned long high)
{
	unsigned long address = (unsigned long)record->ret_addr;

	return RECORD_SLOT(record) - low <= high - low && !is_return_hook(address) ? address : 0;
}

static bool read_record(struct return_record *record, const void *from)
{
	return is_ordinary_memory(from) && is_ordinary_memory(from + sizeof(*record) - 1) &&
	       !copy_from_kernel_nofault(record, from, sizeof(*record));
}

unsigned long recorded_return(unsigned long pointer, unsigned long slot)
{
	struct return_record record;

	return read_record(&record, (void *)pointer) ? return_in(&record, slot, slot) : 0;
}

#ifdef HAVE_RECORD_FREELIST

/*
 * 5.11 to early 5.15 unlink a record before they run its handler, whose frames then hold the only
 * pointers to it. An old pointer among them leads to a record that is free, or another frame's.
 */
unsigned long unlinked_return(struct walk_context *context, unsigned long low, unsigned long high)
{
	const unsigned long *word = (unsigned long *)low;
	const unsigned long *end = task_stack_page(current);
	unsigned long pointer, address, found = 0;
	struct return_record record;

	if (!object_is_on_stack((void *)(low - 1)) || !spend(&context->spending, UNLINKED_WORK))
		return 0;
	for (end = max(end, word - HANDLER_WORDS); word-- > end;) {
		pointer = READ_ONCE_NOCHECK(*word);
		if (!IS_ALIGNED(pointer, sizeof(long)) || !virt_addr_valid((void *)pointer) ||
		    !read_record(&record, (void *)pointer) || atomic_read(&record.freelist.refs))
			continue;
		address = return_in(&record, low, high);
		if (address && found && address != found)
			return 0;
		found = address ?: found;
	}
	return found;
}

#else

unsigned long unlinked_return(struct walk_context *context, unsigned long low, unsigned long high)
{
	return 0;
}

#endif

#ifdef HAVE_KRETPROBE_TABLE

/*
 * Other CPUs change the bucket, and handlers run with its lock held, so it is read unlocked and
 * may lead astray. A record whose back link is not the way that we came has been moved.
 */
unsigned long kretprobe_return(struct walk_context *context, unsigned long low, unsigned long high)
{
	struct hlist_head *table = (void *)symbol_addresses[SYMBOL_KRETPROBE_TABLE];
	struct hlist_node **link = &table[hash_ptr(current, KRETPROBE_HASH_BITS)].first;
	struct hlist_node *node = READ_ONCE(*link);
	struct return_record record;
	int i;

	for (i = 0; node && i < MAX_RECORDS && spend(&context->spending, RECORD_WORK); i++) {
		if (!read_record(&record, hlist_entry(node, typeof(record), hlist)) ||
		    record.hlist.pprev != link)
			break;
		if (record.task == current && return_in(&record, low, high))
			return return_in(&record, low, high);
		link = &node->next;
		node = record.hlist.next;
	}
	return 0;
}

#else

/* Only the task changes its list, and unlinks a record before it frees it. */
unsigned long kretprobe_return(struct walk_context *context, unsigned long low, unsigned long high)
{
	const struct return_record *record;
	int i = 0;

	llist_for_each_entry(record, RETURN_RECORDS(current).first, llist) {
		if (i++ == MAX_RECORDS)
			break;
		if (return_in(record, low, high))
			return return_in(record, low, high);
	}
	return 0;
}

#endif

unsigned long graph_return(unsigned long slot)
{
	unsigned long trampoline = symbol_addresses[SYMBOL_GRAPH_TRAMPOLINE], address;
	int i, cursor = 0;

	if (!trampoline || !symbol_addresses[SYMBOL_GRAPH_RETURN])
		return 0;
	/* Older kernels give the slot's oldest record at once; newer ones, each in turn. */
	for (i = 0; i < MAX_HOOKS_ON_A_SLOT; i++) {
		address = static_call(call_graph_return)(current, &cursor, trampoline,
							 (void *)slot);
		if (!is_return_hook(address))
			return address;
		if (address == trampoline || !cursor)
			break;
	}
	return 0;
}

unsigned long hooked_return(struct walk_context *context, unsigned long slot)
{
	return kretprobe_return(context, slot, slot) ?: graph_return(slot);
}
