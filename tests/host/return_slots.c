// SPDX-License-Identifier: GPL-2.0-only
/* A model process calls, returns and jumps at random, and a model kernel keeps its uretprobes. */
#include <callchain_fix/return_slots.h>

#include "property.h"

#define STACK_TOP 0x7ffd0000UL
#define MAX_FRAMES 100
#define STEPS 300

static struct return_instance pool[STEPS], *head;
static unsigned int allocated, depth, reads;

static struct frame {
	unsigned long slot, caller;
	bool probed;
} frames[MAX_FRAMES];
static int frame_count;

bool virt_addr_valid(const void *address)
{
	return (uintptr_t)address - (uintptr_t)pool < sizeof(pool);
}

long copy_from_kernel_nofault(void *to, const void *from, size_t size)
{
	reads++;
	EXPECT(virt_addr_valid(from));
	memcpy(to, from, size);
	return 0;
}

static void drop_instances_below(unsigned long slot)
{
	for (; head && head->stack < slot; head = head->next)
		depth--;
}

/* A tail call keeps the instances that already share its slot. */
static void hit_uretprobe(struct frame *frame)
{
	if (depth == MAX_URETPROBE_DEPTH)
		return;
	drop_instances_below(frame->slot + !frame->probed);
	pool[allocated] = (struct return_instance){ frame->slot, frame->caller, head };
	head = &pool[allocated++];
	depth++;
	frame->probed = true;
}

static void expect_callers(const struct return_instance *list, unsigned long ip)
{
	struct return_slots slots;

	return_slots_open(&slots, list, depth, ip);
	for (int i = frame_count; i--;) {
		/* A walk misses frameless functions, and another stack breaks the order. */
		const struct frame *frame = &frames[below(8) ? i : below(frame_count)];

		if (frame->probed)
			EXPECT(return_slots_find(&slots, frame->slot) == frame->caller);
		EXPECT(!return_slots_find(&slots, frame->slot + 1));
	}
}

/* Older kernels run the handlers while the head still points at instances that are gone. */
static void leave_function(void)
{
	const struct frame *frame = &frames[--frame_count];
	const struct return_instance *stale_head = head;

	if (!frame->probed)
		return;
	drop_instances_below(frame->slot);
	for (; head && head->stack == frame->slot; head = head->next, depth--)
		expect_callers(stale_head, frame->caller);
}

static void call_function(void)
{
	unsigned long sp = frame_count ? frames[frame_count - 1].slot : STACK_TOP;
	struct frame *frame = &frames[frame_count++];

	*frame = (struct frame){ sp - 8 * (1 + below(3)), 0x400000 + below(1 << 20) };
	if (below(3))
		hit_uretprobe(frame);
}

static void each_slot_gives_its_caller(void)
{
	head = NULL;
	allocated = 0;
	depth = 0;
	frame_count = 0;
	for (int step = 0; step < STEPS; step++) {
		int choice = below(100);

		if (!frame_count || (choice < 55 && frame_count < MAX_FRAMES))
			call_function();
		else if (choice < 70)
			hit_uretprobe(&frames[frame_count - 1]);
		else if (choice < 98)
			leave_function();
		else
			frame_count = below(frame_count);
		expect_callers(head, 0);
	}
}

static unsigned long any_address(void)
{
	return below(50) ? STACK_TOP + 8 * below(4) : -below(2) << 47;
}

static void garbage_is_bounded_and_never_a_kernel_address(void)
{
	struct return_slots slots;

	for (int i = 0; i < 8; i++) {
		struct return_instance *links[] = { NULL, &pool[below(8)], (void *)random() };

		pool[i] = (struct return_instance){ any_address(), any_address(), links[below(3)] };
	}
	reads = 0;
	return_slots_open(&slots, pool, below(5), any_address());
	EXPECT(return_slots_find(&slots, any_address()) < TASK_SIZE_MAX);
	EXPECT(reads <= 3 * 3 * MAX_URETPROBE_DEPTH);
}

int main(void)
{
	for_seeds(200, each_slot_gives_its_caller);
	for_seeds(20000, garbage_is_bounded_and_never_a_kernel_address);
	return 0;
}
