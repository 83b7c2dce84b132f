// SPDX-License-Identifier: GPL-2.0-only
/*
 * Profiles a child as an unprivileged user would, and counts the words in its samples that come
 * from the kernel or from root's twin of the child. Root has uretprobes on both. Prints JSON.
 */
#include <asm/perf_regs.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "support.h"

#define NOBODY 65534
#define SECRET 0x5ec2e75ec2e7
#define KERNEL_START 0xff00000000000000
#define KERNEL_END 0xffffffffff000000
#ifdef __aarch64__
#define ALL_REGISTERS ((2UL << PERF_REG_ARM64_PC) - 1)
#else
#define BIT(name) (1UL << PERF_REG_X86_##name)
#define ALL_REGISTERS ((2 * BIT(R15) - 1) & ~(BIT(DS) | BIT(ES) | BIT(FS) | BIT(GS)))
#endif
#define TICKS 100

/* The same address in both processes, and no random canary that could look like the kernel's. */
static uint64_t stack[4096];
/* A kernel address at which there are more. The child points its registers there. */
static uint64_t bait;
static uint64_t filling;

static PROBED void tail_last(void)
{
	volatile uint64_t locals[16];

	for (size_t i = 0; i < ARRAY_SIZE(locals); i++)
		locals[i] = filling;
	getppid();
	sched_yield();
#ifdef __aarch64__
	register uint64_t address asm("x19") = bait;

	asm volatile("mov x9, sp\nmov x10, x29\nmov sp, %0\nmov x29, %0\nmov x30, %0\n"
		     "mov x8, %1\nsvc 0\nmov x0, 0x20000\n1: subs x0, x0, 1\nb.ne 1b\n"
		     "mov sp, x9\nmov x29, x10"
		     : : "r"(address), "i"(SYS_getppid) : "x0", "x8", "x9", "x10", "x30", "memory");
#else
	asm volatile("mov %%rsp, %%r8\nmov %%rbp, %%r9\nmov %0, %%rsp\nmov %0, %%rbp\n"
		     "mov %1, %%eax\nsyscall\nmov $100000, %%ecx\n1: dec %%ecx\njnz 1b\n"
		     "mov %%r8, %%rsp\nmov %%r9, %%rbp"
		     : : "b"(bait), "i"(SYS_getppid) : "rax", "rcx", "r8", "r9", "r11", "memory");
#endif
}

static PROBED void tail_first(void)
{
	tail_last();
}

static void work(void)
{
	for (;;)
		tail_first();
}

static pid_t start_worker(uint64_t word)
{
	pid_t child = spawn();
	static ucontext_t context;

	if (child)
		return child;
	filling = word;
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = word;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) / 2 };
	makecontext(&context, work, 0);
	return setcontext(&context);
}

static struct ring *profile(struct perf_event_attr attr, pid_t child, bool with_kernel)
{
	int event;

	attr.sample_period = attr.sample_period ?: 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			   PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = ALL_REGISTERS;
	attr.sample_stack_user = 256;
	attr.exclude_kernel = !with_kernel;
	event = open_event(&attr, child, -1);
	/* Newer kernels refuse even to be asked for the kernel's part of the chain. */
	if (event < 0 && errno == EACCES) {
		attr.exclude_callchain_kernel = 1;
		event = open_event(&attr, child, -1);
	}
	return ring_map(require(event, "profile the child"));
}

static void pry(struct perf_event_attr *sources, int count, bool with_kernel)
{
	long samples[count], kernel_words = 0, secrets = 0;
	pid_t child = start_worker(0);
	const struct perf_event_header *record;
	struct ring *rings[count];

	for (int i = 0; i < count; i++) {
		rings[i] = profile(sources[i], child, with_kernel);
		samples[i] = 0;
	}
	for (int turn = 0; turn < TICKS * count; turn++) {
		usleep(20000 / count);
		for (int left = 50; left--; samples[turn % count]++) {
			record = ring_next(rings[turn % count], PERF_RECORD_SAMPLE);
			if (!record)
				break;
			for (size_t at = 1; at < record->size / sizeof(uint64_t); at++) {
				uint64_t word = ((const uint64_t *)record)[at];

				kernel_words += word >= KERNEL_START && word < KERNEL_END &&
						word != bait;
				secrets += word == SECRET;
			}
		}
	}
	printf("{\"timer\": %ld, \"breakpoint\": %ld, \"sys_enter\": %ld, \"sys_exit\": %ld, ",
	       samples[0], samples[1], samples[2], samples[3]);
	printf("\"kernel_words\": %ld, \"secrets\": %ld}\n", kernel_words, secrets);
}

int main(int argc, char **argv)
{
	struct perf_event_attr sources[] = {
		{ .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		  .sample_period = 5000000 },
		breakpoint_event((uintptr_t)getppid),
		tracepoint_event("syscalls/sys_enter_getppid"),
		tracepoint_event("syscalls/sys_exit_getppid"),
	};
	struct perf_event_attr probes[] = {
		own_return_probe(tail_first), own_return_probe(tail_last),
	};
	int status;

	if (argc != 4)
		errx(2, "usage: pry KERNEL_ADDRESS {nobody|root} {user|kernel}");
	bait = strtoull(argv[1], NULL, 16);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		require(open_event(&probes[i], -1, 0), "open a uretprobe");
	start_worker(SECRET);

	if (spawn())
		return wait(&status) < 0 || status;
	if (!strcmp(argv[2], "nobody"))
		require(setgid(NOBODY) ?: setuid(NOBODY) ?: prctl(PR_SET_DUMPABLE, 1), "drop root");
	pry(sources, ARRAY_SIZE(sources), !strcmp(argv[3], "kernel"));
	return 0;
}
