// SPDX-License-Identifier: GPL-2.0-only
/* Compares a seen stack with the true one, and tells which fixups the difference calls for. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "events.h"
#include "output.h"
#include "stack.h"

#define PROLOGUE_SIZE 16

unsigned int frame_limit(void)
{
	static long limit;

	if (!limit)
		limit = read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack");
	if (limit <= 0)
		skip("kernel.perf_event_max_stack allows no frames");
	return limit < MAX_FRAMES ? limit : MAX_FRAMES;
}

struct stack stack_from(const uint64_t *addresses, size_t count)
{
	struct stack stack = {};

	for (size_t i = 0; i < count && stack.count < MAX_FRAMES; i++)
		if (addresses[i] < (uint64_t)PERF_CONTEXT_MAX)
			stack.frames[stack.count++] = (struct frame){ addresses[i], 1 };
	return stack;
}

static struct stack push(struct frame top, struct stack stack)
{
	if (stack.count < MAX_FRAMES)
		stack.count++;
	memmove(stack.frames + 1, stack.frames, (stack.count - 1) * sizeof(top));
	stack.frames[0] = top;
	return stack;
}

struct stack on_top(uint64_t address, struct stack callers)
{
	return push((struct frame){ address, 1 }, callers);
}

struct stack anywhere_in(struct symbol function, struct stack callers)
{
	return push((struct frame){ function.start, function.size }, callers);
}

struct stack without_top(struct stack stack)
{
	if (stack.count)
		memmove(stack.frames, stack.frames + 1, --stack.count * sizeof(*stack.frames));
	return stack;
}

static bool fits(const struct stack *seen, const struct stack *truth, unsigned int index)
{
	return index < seen->count && index < truth->count &&
	       seen->frames[index].address - truth->frames[index].address <
	       truth->frames[index].span;
}

static bool agrees(const struct stack *seen, const struct stack *truth, unsigned int limit)
{
	unsigned int same = 0;

	while (fits(seen, truth, same))
		same++;
	return same == seen->count && same == (truth->count < limit ? truth->count : limit);
}

static void blame(const char *fixup)
{
	int i = 0;

	while (i < MAX_BLAMED - 1 && result->blamed[i] && strcmp(result->blamed[i], fixup))
		i++;
	result->blamed[i] = fixup;
}

static bool is_generated(struct frame frame, const char *kind)
{
	const char *name = symbol_at(frame.address).name;

	return !name || !strncmp(name, kind, strlen(kind));
}

static bool is_bpf(struct frame frame)
{
	return is_generated(frame, "bpf_prog_") || is_generated(frame, "bpf_trampoline_") ||
	       is_generated(frame, "bpf_dispatcher_") || is_generated(frame, "socket_filter") ||
	       is_generated(frame, "seccomp_filter");
}

static bool in_prologue(struct frame frame)
{
	return frame.span == 1 && !is_bpf(frame) &&
	       frame.address - symbol_at(frame.address).start < PROLOGUE_SIZE;
}

/* Fills the first gap in @seen, if it is of one frame that a known fault leaves out. */
static bool explain_gap(struct stack *seen, const struct stack *truth)
{
	struct stack filled = *seen;
	unsigned int gap = 0;

	while (fits(seen, truth, gap))
		gap++;
	if (!gap || gap + 1 >= truth->count || seen->count == MAX_FRAMES)
		return false;
	filled = push(truth->frames[0], filled);
	memcpy(filled.frames, truth->frames, (gap + 1) * sizeof(*filled.frames));
	if (!fits(&filled, truth, gap + 1))
		return false;

	if (in_prologue(truth->frames[gap - 1])) {
		blame("kernel_caller");
	} else if (in_prologue(truth->frames[gap]) &&
		   is_generated(truth->frames[gap - 1], "bpf_trampoline_")) {
		/* Inside the trampoline, a missing frame of its own looks the same. */
		if (gap == 1)
			blame(running_case->fixup);
		blame("fexit_repeat");
	} else {
		return false;
	}
	*seen = filled;
	return true;
}

/* Some faults of a kernel stack can come with any case, and have their own fixups. */
static void diagnose(struct stack seen, const struct stack *truth)
{
	bool kernel = (long)truth->frames[0].address < 0;
	unsigned int limit = frame_limit();

	if (kernel && !seen.count && strcmp(running_case->fixup, "syscall_stack")) {
		/* The unwinder stopped in the BPF program that asked for the stack. */
		blame("kernel_ip");
		blame("jit_frames");
		return;
	}
	/* After a wrong step in BPF code, any stale address can follow, the sampled one too. */
	if (kernel && strcmp(running_case->fixup, "jit_frames") && seen.count > 1 &&
	    seen.frames[0].address == seen.frames[1].address &&
	    fits(&seen, truth, 0) && !fits(&seen, truth, 1)) {
		blame("duplicate_top");
		seen = without_top(seen);
		limit--;
	}
	/* 6.18 drops the top frame at kprobe.multi, and not the caller that these cases seek. */
	if (!strcmp(running_case->fixup, "kernel_caller") && seen.count < MAX_FRAMES &&
	    !fits(&seen, truth, 0)) {
		struct stack filled = push(truth->frames[0], seen);

		if (agrees(&filled, truth, limit + 1)) {
			blame("kernel_ip");
			return;
		}
	}
	while (kernel && explain_gap(&seen, truth))
		;
	if (agrees(&seen, truth, limit))
		return;
	/* The program that asked for the stack is all that the unwinder found. */
	if (kernel && seen.count == 1 && fits(&seen, truth, 0) &&
	    is_generated(seen.frames[0], "bpf_prog_"))
		blame("jit_frames");
	else
		blame(running_case->fixup);
}

static void name_frames(struct named_stack *names, const struct stack *stack)
{
	names->count = stack->count;
	for (unsigned int i = 0; i < stack->count; i++) {
		const struct frame *frame = &stack->frames[i];
		struct symbol symbol = symbol_at(frame->address);
		const size_t room = sizeof(names->frames[i]);

		if (!symbol.name)
			snprintf(names->frames[i], room, "%#" PRIx64, frame->address);
		else if (frame->span > 1)
			snprintf(names->frames[i], room, "%s", symbol.name);
		else
			snprintf(names->frames[i], room, "%s+%#" PRIx64, symbol.name,
				 frame->address - symbol.start);
		make_printable(names->frames[i], room);
	}
}

void judge(const char *source, const struct stack *seen, const struct stack *truth)
{
	result->stacks++;
	if (agrees(seen, truth, frame_limit()))
		return;

	diagnose(*seen, truth);
	if (running_case->also_needs)
		blame(running_case->also_needs);
	if (result->wrong_stacks++)
		return;
	result->source = source;
	name_frames(&result->seen, seen);
	name_frames(&result->truth, truth);
}

void judge_bottom(const char *source, const struct stack *seen, const struct stack *truth)
{
	struct stack whole = *truth;

	if (seen->count == frame_limit())
		skip("kernel.perf_event_max_stack is too low to see the bottom of the stack");
	for (int i = (int)seen->count - (int)truth->count; i-- > 0;)
		whole = push(seen->frames[i], whole);
	judge(source, seen, &whole);
}
