// SPDX-License-Identifier: GPL-2.0-only
/*
 * Matches pending uretprobes to stack slots. The order of the list cannot: a tail call adds an
 * instance but no slot, and longjmp leaves instances whose slots are gone.
 *
 * Only the task changes its list, so the list holds still during a walk. But 5.10 to 6.12 free
 * instances before they unlink them, so no instance is trusted or read directly.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/return_slots.h>

/* An instance is read in one piece, from its slot to its link. */
#define OFFSET_OF(field) offsetof(struct return_instance, field)
#define WORD_OF(field) ((OFFSET_OF(field) - OFFSET_OF(stack)) / sizeof(long))
_Static_assert(WORD_OF(orig_ret_vaddr) < WORD_OF(next), "the fields have another order");

static bool is_user_address(unsigned long address)
{
	return address && address < TASK_SIZE_MAX;
}

/* Moves @instance on to the next. The checks also keep kernel data out of a user's stack. */
static bool read_instance(struct pending_return *pending, const struct return_instance **instance)
{
	unsigned long words[WORD_OF(next) + 1];

	if (!virt_addr_valid(*instance) ||
	    copy_from_kernel_nofault(words, &(*instance)->stack, sizeof(words)))
		return false;
	pending->slot = words[WORD_OF(stack)];
	pending->address = words[WORD_OF(orig_ret_vaddr)];
	*instance = (void *)words[WORD_OF(next)];
	return is_user_address(pending->slot) && is_user_address(pending->address);
}

void return_slots_open(struct return_slots *slots, const struct return_instance *head,
		       unsigned int depth, unsigned long ip)
{
	struct pending_return *pending = slots->pending;
	unsigned int length, freed;

	slots->first = 0;
	slots->end = 0;
	for (length = 0; head; length++) {
		/* The slots ascend: a new instance drops every one that lies below it. */
		if (length == MAX_PENDING_RETURNS || !read_instance(&pending[length], &head) ||
		    (length && pending[length].slot < pending[length - 1].slot))
			return;
	}

	/* The depth may be one ahead, while an instance is being added or taken off. */
	if (depth > length + 1)
		return;
	/*
	 * A list longer than its depth begins with freed instances, whose links may lead anywhere.
	 * That lasts while a return handler runs, and then the first live one is returning to @ip.
	 */
	freed = length - min(length, depth);
	if (freed && (freed == length || pending[freed].address != ip))
		return;
	slots->first = freed;
	slots->end = length;
}

unsigned long return_slots_next(const struct return_slots *slots, unsigned long *slot)
{
	unsigned int low = slots->first, high = slots->end;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (slots->pending[middle].slot < *slot)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == slots->end)
		return 0;
	*slot = slots->pending[low].slot;
	return slots->pending[low].address;
}

unsigned long return_slots_find(const struct return_slots *slots, unsigned long slot)
{
	unsigned long found = slot, address = return_slots_next(slots, &found);

	return found == slot ? address : 0;
}
