// SPDX-License-Identifier: GPL-2.0-only
/* Spins on a stack that must end for the reason that its argument names. For x86-64. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

#define PAGE 4096UL

static volatile int sink;

PROBED void spin(void)
{
	for (;;)
		sink++;
}

/* These have no unwind data, and their code does not show their frames. */
void with_data(void), with_null(void), with_maze(void);
asm(".macro function name, fp\n"
	".type \\name, @function\n"
	".fill 64, 1, 0xcc\n"
	"\\name: and $-16, %rsp\n"
	"mov $\\fp, %ebp\n"
	".endm\n"
	".text\n"
	"function with_data, 1\n call spin\n ud2\n .size with_data, . - with_data\n"
	"function with_null, 0\n call spin\n ud2\n .size with_null, . - with_null\n"
	/* The way on from each of these calls is longer than a scan may be. */
	"function with_maze, 1\n"
	".rept 100\n call 1f\n jmp 2f\n 1: push %rbp\n mov %rsp, %rbp\n .endr\n"
	"call spin\n 2: .fill 4000, 1, 0x90\n ud2\n"
	".size with_maze, . - with_maze\n");

static PROBED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else if (sink >= 0)
		spin();
	sink++;
}

/* Each of the 200 frames has an address of its own. The top function has no frame record. */
void ladder(void);
asm(".text\n"
	".type ladder, @function\n"
	"ladder: .rept 200\n push %rbp\n mov %rsp, %rbp\n call 1f\n leave\n ret\n 1:\n .endr\n"
	"jmp spin\n"
	".size ladder, . - ladder\n");

static PROBED void without_callers(void)
{
	char gap[3 * PAGE];

	asm volatile("" : : "r"(gap) : "memory");
	madvise((void *)((unsigned long)__builtin_frame_address(0) & -PAGE), 2 * PAGE,
		MADV_DONTNEED);
	spin();
}

int main(int argc, char **argv)
{
	/* What without_callers() discards must not be the environment. */
	volatile char room[3 * PAGE];

	room[0] = 0;
	puts("ready");
	fflush(stdout);
	if (!strcmp(argv[1], "max_stack"))
		descend(200);
	else if (!strcmp(argv[1], "unreadable_stack"))
		without_callers();
	else if (!strcmp(argv[1], "no_rule"))
		with_data();
	else if (!strcmp(argv[1], "null_frame_pointer"))
		with_null();
	else if (!strcmp(argv[1], "scan_budget"))
		with_maze();
	else if (!strcmp(argv[1], "displaced"))
		ladder();
	spin();
	return room[0];
}
