// SPDX-License-Identifier: GPL-2.0-only
/* What a sample knows about a system call: its kernel stack, and the user's registers. */
#include <asm/perf_regs.h>

#include "cases.h"
#include "oracle.h"
#include "triggers.h"
#include "victim.h"
#include "victim/registers.h"

#define TIMER_NS 2000000

struct syscall_tracepoint {
	const char *event, *handler;
};

#ifdef __LP64__
#define FCNTL "fcntl"
#else
#define FCNTL "fcntl64"
#endif

static const struct syscall_tracepoint enter = {
	"syscalls/sys_enter_" FCNTL, "perf_syscall_enter"
};

static const struct syscall_tracepoint leave = { "syscalls/sys_exit_" FCNTL, "perf_syscall_exit" };
static const struct stack no_frames;
static struct observer timer;

/* Entry code allows no breakpoint. At a callee's entry, frame pointers miss just one caller. */
static struct stack callers_at_entry(struct symbol function)
{
	struct sighting sighting;
	struct stack callers;

	if (!sight_at(function.start, &sighting))
		fail("a hardware breakpoint at %s was never hit", function.name);
	callers = as_truth(without_top(sighting.perf));
	if (callers.frames[0].address == sighting.entry_return)
		return callers;
	return on_top(sighting.entry_return, callers);
}

static void tracepoint(const void *argument)
{
	const struct syscall_tracepoint *point = argument;
	struct observer observer =
		observe_event(tracepoint_event(point->event), THIS_TASK, KERNEL_STACK);
	struct sighting sighting;
	struct stack truth;

	oracle_use(test_lock);
	truth = callers_at_entry(symbol_find(point->handler));
	if (!sight(&observer, test_lock, &sighting))
		fail("the tracepoint was never hit");
	/* Users who may not see the kernel can open this event. */
	judge("perf", &sighting.perf, &no_frames);
	sighting.by_perf = false;
	judge_below_tracer(&sighting, &truth);
}

static void uprobe(const void *on_return)
{
	struct observer observer;

	victim_load(sizeof(long) == 8 ? &victim64_image : &victim32_image, "nested");
	observer = observe_event(victim_probe("inner", on_return), THIS_CPU, KERNEL_STACK);
	judge_observer(&observer, victim_run, no_frames);
}

/* The timer may have fired just before the observer forgot its hits, so wait for a new sample. */
static void spin(void)
{
	while (ring_next(timer.ring, PERF_RECORD_SAMPLE))
		;
	while (!ring_has_record(timer.ring))
		;
}

static void user_timer(const void *unused)
{
	timer = observe_event((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TIMER_NS, .exclude_kernel = 1 }, THIS_TASK, KERNEL_STACK);
	judge_observer(&timer, spin, no_frames);
}

#ifndef __aarch64__
/* The registers are judged as if they were the frames of a stack. */
static void registers(const void *image)
{
	static const int numbers[] = {
		PERF_REG_X86_BX, PERF_REG_X86_BP, PERF_REG_X86_R12, PERF_REG_X86_R13,
		PERF_REG_X86_R14, PERF_REG_X86_R15,
	};
	struct perf_event_attr attr = breakpoint_event(symbol_find(SMALL_FUNCTION).start);
	int count = image == &victim32_image ? 2 : ARRAY_SIZE(numbers);
	struct stack seen = {}, truth = {};
	const struct {
		struct perf_event_header header;
		uint64_t abi, values[];
	} *record;
	struct ring *ring;

	victim_load(image, "with_known_registers");
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_REGS_USER;
	for (int i = 0; i < count; i++)
		attr.sample_regs_user |= 1ULL << numbers[i];
	ring = ring_map(event_open(&attr, STARTED_PROGRAMS, "set a hardware breakpoint"));
	victim_run();

	record = ring_next(ring, PERF_RECORD_SAMPLE);
	if (!record)
		fail("the breakpoint was never hit");
	while (count--) {
		seen = on_top(record->abi ? record->values[count] : -1ULL, seen);
		truth = on_top(FIRST_KNOWN_VALUE + count, truth);
	}
	judge("perf", &seen, &truth);
}
#endif

const struct check_case syscall_cases[] = {
	{ "syscall_enter", "syscall_stack", tracepoint, &enter },
	{ "syscall_exit", "syscall_stack", tracepoint, &leave },
	{ "no_kernel_stack_at_uprobe", "syscall_stack", uprobe },
	{ "no_kernel_stack_at_uretprobe", "syscall_stack", uprobe, "on return" },
	{ "no_kernel_stack_in_user_mode", "syscall_stack", user_timer },
	ON_X86_64({ "user_regs", "user_regs", registers, &victim64_image })
	ON_X86({ "user_regs_32", "user_regs", registers, &victim32_image })
	{}
};
