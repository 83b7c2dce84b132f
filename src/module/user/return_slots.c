// SPDX-License-Identifier: GPL-2.0-only
/*
 * Matches pending uretprobes to stack slots. The order of the list cannot: a tail call adds an
 * instance but no slot, and longjmp leaves instances whose slots are gone.
 *
 * Only the task changes its list, so the list holds still during a walk. But older kernels free
 * instances before they unlink them, so no instance is trusted or read directly.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/return_slots.h>

struct pending_return {
	unsigned long slot;
	unsigned long address;
	const struct return_instance *next;
};

/* An instance is read in one piece, from its slot to its link. */
#define OFFSET_OF(field) offsetof(struct return_instance, field)
#define WORD_OF(field) ((OFFSET_OF(field) - OFFSET_OF(stack)) / sizeof(long))
_Static_assert(WORD_OF(orig_ret_vaddr) < WORD_OF(next), "the fields have another order");

static bool is_user_address(unsigned long address)
{
	return address && address < TASK_SIZE_MAX;
}

/* The checks on the addresses also keep kernel data out of a user's stack. */
static bool read_instance(struct pending_return *pending, const struct return_instance *instance)
{
	unsigned long words[WORD_OF(next) + 1];

	if (!virt_addr_valid(instance) ||
	    copy_from_kernel_nofault(words, &instance->stack, sizeof(words)))
		return false;
	pending->slot = words[WORD_OF(stack)];
	pending->address = words[WORD_OF(orig_ret_vaddr)];
	pending->next = (void *)words[WORD_OF(next)];
	return is_user_address(pending->slot) && is_user_address(pending->address);
}

/*
 * A list longer than its depth begins with freed instances, whose links may lead anywhere. That
 * lasts while a return handler runs, and then the first live instance is the one returning to @ip.
 */
static const struct return_instance *skip_freed(const struct return_instance *instance,
						unsigned int freed, unsigned long ip)
{
	struct pending_return pending;

	while (read_instance(&pending, instance)) {
		if (!freed--)
			return pending.address == ip ? instance : NULL;
		instance = pending.next;
	}
	return NULL;
}

void return_slots_open(struct return_slots *slots, const struct return_instance *head,
		       unsigned int depth, unsigned long ip)
{
	struct pending_return pending = { .next = head };
	unsigned int length;

	*slots = (struct return_slots){};
	for (length = 0; pending.next; length++) {
		unsigned long below = pending.slot;

		/* The slots ascend: a new instance drops every one that lies below it. */
		if (length == MAX_URETPROBE_DEPTH || !read_instance(&pending, pending.next) ||
		    pending.slot < below)
			return;
	}

	/* The depth may be one ahead, while an instance is being added or taken off. */
	if (depth > length + 1)
		return;
	if (length > depth) {
		head = skip_freed(head, length - depth, ip);
		length = head ? depth : 0;
	}
	*slots = (struct return_slots){ .newest = head, .count = length, .resume = head };
}

unsigned long return_slots_next(struct return_slots *slots, unsigned long *slot)
{
	struct pending_return pending;

	if (*slot < slots->resume_slot) {
		slots->resume = slots->newest;
		slots->resume_index = 0;
	}
	slots->resume_slot = *slot;

	while (slots->resume_index < slots->count && read_instance(&pending, slots->resume)) {
		if (pending.slot >= *slot) {
			*slot = pending.slot;
			return pending.address;
		}
		slots->resume = pending.next;
		slots->resume_index++;
	}
	return 0;
}

unsigned long return_slots_find(struct return_slots *slots, unsigned long slot)
{
	unsigned long found = slot, address = return_slots_next(slots, &found);

	return found == slot ? address : 0;
}
