// SPDX-License-Identifier: GPL-2.0-only
/* Spins on a stack that must end for the reason that its argument names. For x86-64. */
#include <pthread.h>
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

/* It has unwind data and no frame record, in a page of its own. */
void paged_out(void);
asm(".text\n.balign 4096\n"
	".type paged_out, @function\n"
	"paged_out: .cfi_startproc\n push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset rbp, -16\n"
	"mov $1, %ebp\n call spin\n ud2\n .cfi_endproc\n"
	".size paged_out, . - paged_out\n.balign 4096\n");

/* Nearly all of its time is under the mmap lock. More code voids what the module knows of VMAs. */
static void *change_mappings(void *unused)
{
	const size_t size = 64UL << 20;
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	madvise(area, size, MADV_NOHUGEPAGE);
	memset(area, 1, size);
	for (;;) {
		madvise(paged_out, PAGE, MADV_DONTNEED);
		mmap(NULL, PAGE, PROT_EXEC, flags, -1, 0);
		mprotect(area, size, PROT_READ);
		mprotect(area, size, PROT_READ | PROT_WRITE);
	}
	return NULL;
}

static void beside_changing_mappings(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, change_mappings, NULL);
	paged_out();
}

/* Forged records, whose addresses take the most digits. */
static void on_wide_addresses(void)
{
	unsigned long records[300][2];

	for (int i = 0; i < 300; i++) {
		records[i][0] = i < 299 ? (unsigned long)records[i + 1] : 0;
		records[i][1] = ~0UL / 3;
	}
	asm volatile("mov %0, %%rbp; 1: jmp 1b" : : "a"(records) : "memory");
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
	else if (!strcmp(argv[1], "lock_busy"))
		beside_changing_mappings();
	else if (!strcmp(argv[1], "wide"))
		on_wide_addresses();
	else if (!strcmp(argv[1], "displaced"))
		ladder();
	spin();
	return room[0];
}
