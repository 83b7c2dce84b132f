// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples stacks that hold a pointer to data where a return address might be. Prints, as JSON,
 * how often the kernel has touched that data, which stands for a device's registers.
 */
#include <err.h>
#include <linux/hw_breakpoint.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "own-samples.h"

#define WATCHPOINTS 4
#define WATCHED_BYTES (WATCHPOINTS * HW_BREAKPOINT_LEN_8)

/* Each makes the system call @number, with @pointer on its stack. */
void before_jump(void *pointer, long number), before_trap(void *pointer, long number);
void in_own_record(void *pointer, long number), in_callers_record(void *pointer, long number);

asm(".pushsection .text\n"
"before_jump: push %rdi\n"
"	lea 1f(%rip), %rdx\n"
"	mov %rsi, %rax\n"
"	syscall\n"
"	jmp *%rdx\n"
"1:	pop %rdi\n"
"	ret\n"
"before_trap: push %rdi\n"
"	mov %rsi, %rax\n"
"	syscall\n"
"	ud2\n"
"in_own_record: push %rbp\n"
"	mov %rsp, %rbp\n"
"	xchg %rdi, 8(%rbp)\n"
"	call enter_kernel\n"
"	mov %rdi, 8(%rbp)\n"
"	leave\n"
"	ret\n"
"in_callers_record: push %rbp\n"
"	mov %rsp, %rbp\n"
"	mov (%rbp), %rdx\n"
"	xchg %rdi, 8(%rdx)\n"
"	call enter_kernel\n"
"	mov %rdi, 8(%rdx)\n"
"	leave\n"
"	ret\n"
"enter_kernel: push %rbp\n"
"	mov %rsp, %rbp\n"
"	mov %rsi, %rax\n"
"	syscall\n"
"	leave\n"
"	ret\n"
".popsection");

static int watchpoints[WATCHPOINTS];
static sigjmp_buf after_trap;

static void leave_trap(int signal)
{
	siglongjmp(after_trap, 1);
}

/* Since the last call. */
static long touches(void)
{
	static long seen;
	long count, before = seen;

	seen = 0;
	for (int i = 0; i < WATCHPOINTS; i++) {
		require(read(watchpoints[i], &count, sizeof(count)), "read a watchpoint");
		seen += count;
	}
	return seen - before;
}

PROBED void try(const char *name, void (*shape)(void *, long), void *pointer, struct ring *ring)
{
	/* The second call meets cached rules. */
	for (volatile int i = 0; i < 2; i++) {
		if (!sigsetjmp(after_trap, 1))
			shape(pointer, SYS_getppid);
		if (!ring_next(ring, PERF_RECORD_SAMPLE))
			errx(1, "%s: no sample", name);
	}
	printf("\"%s\": %ld, ", name, touches());
}

int main(void)
{
	static char data[4096] __attribute__((aligned(4096))) = { 1 };
	char *pointer = data + sizeof(data) / 2;
	struct ring *ring = sample_system_call(SYS_getppid);

	signal(SIGILL, leave_trap);
	for (int i = 0; i < WATCHPOINTS; i++) {
		/* x86 cannot watch for reads alone. */
		struct perf_event_attr attr = {
			.type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_RW,
			.bp_addr = (uintptr_t)pointer - WATCHED_BYTES / 2 + i * HW_BREAKPOINT_LEN_8,
			.bp_len = HW_BREAKPOINT_LEN_8, .exclude_user = 1,
		};

		watchpoints[i] = require(open_event(&attr, 0, -1), "set a watchpoint");
	}
	putchar('{');
	try("before_jump", before_jump, pointer, ring);
	try("before_trap", before_trap, pointer, ring);
	try("in_own_record", in_own_record, pointer, ring);
	try("in_callers_record", in_callers_record, pointer, ring);
	require(write(memfd_create("sink", 0), pointer, 1), "have the kernel read the data");
	printf("\"by_write\": %ld}\n", touches());
	return 0;
}
