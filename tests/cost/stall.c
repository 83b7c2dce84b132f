// SPDX-License-Identifier: GPL-2.0-only
/*
 * stall SHAPE SIZE: without privileges, opens 1,000 timer events with callchains on itself, spins
 * on a forged stack, and prints the longest gap between two readings of the TSC.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cost.h"

#define EVENTS 1000
/* Shorter than one pass over the events, so the timer interrupt makes all the passes it may. */
#define PERIOD_NS 250000
#define SPIN_NS 100000000
#define ROUNDS 1
#define NOBODY 65534

/*
 * Enables the group of @leader only once it is on the forged stack, so that the first interrupt
 * finds all that the module has saved of its allowance. Like cost's, it has no frame and a `ret`
 * that is never reached. The inner loop is there because rdtsc is slow to emulate.
 */
uint64_t spin_on(void *sp, void *fp, long leader, uint64_t duration);

asm("spin_on: push %rbp; push %r12; mov %rsp, %r8; mov %rdi, %rsp; mov %rsi, %rbp\n"
	"mov %rdx, %rdi; xor %r12d, %r12d\n"
	"rdtsc; shl $32, %rdx; lea (%rax, %rdx), %r9; lea (%r9, %rcx), %r10\n"
	"mov $16, %eax; mov $0x2400, %esi; xor %edx, %edx; syscall\n"
	"1: mov $100, %ecx; 2: dec %ecx; jnz 2b\n"
	"rdtsc; shl $32, %rdx; add %rax, %rdx; mov %rdx, %rax; sub %r9, %rax; jnz 3f; ret\n"
	"3: mov %rdx, %r9; cmp %rax, %r12; cmovb %rax, %r12; cmp %r10, %r9; jb 1b\n"
	"mov %r12, %rax; mov %r8, %rsp; pop %r12; pop %rbp; ret\n");
_Static_assert(SYS_ioctl == 16 && PERF_EVENT_IOC_ENABLE == 0x2400, "the numbers above");

static int leader = -1;

uint64_t on_forged_stack(void *sp, void *fp)
{
	uint64_t gap = spin_on(sp, fp, leader, SPIN_NS);

	require(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0), "disable the events");
	return gap;
}

static int open_member(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = MAX_FRAMES,
		.disabled = leader < 0,
		.exclude_kernel = 1,
		.exclude_callchain_kernel = 1,
	};

	return require(syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0), "open an event");
}

int main(int argc, char **argv)
{
	const struct shape *shape;
	uint64_t longest = 0;

	if (argc != 3)
		errx(2, "usage: stall SHAPE SIZE");
	require(setuid(NOBODY), "give up root");
	shape = prepare_shape(argv[1], atoi(argv[2]));
	leader = open_member();
	for (int i = 1; i < EVENTS; i++)
		open_member();

	for (int i = 0; i < ROUNDS; i++) {
		uint64_t gap;

		/* The allowance fills, and the timer gets over having hung. */
		sleep(1);
		gap = shape->run(atoi(argv[2]));
		if (gap > longest)
			longest = gap;
	}
	printf("%" PRIu64 "\n", longest);
	return 0;
}
