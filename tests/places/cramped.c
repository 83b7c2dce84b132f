// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples one stack with each max_stack up to more than its depth. Frames with tables alternate
 * with those of LIBRARY, on the kernel's chain of records and off it, and across a signal.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "own-samples.h"
#include "walk.h"

#define LIMITS 48

static void (*library)(struct walk *walk);
static unsigned int level;

static PROBED void keep_frame_pointer(void)
{
	library(&the_walk);
	KEEP_FRAME();
}

static PROBED void interrupt(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

static PROBED void on_signal(int signal)
{
	keep_frame_pointer();
	KEEP_FRAME();
}

#ifdef __aarch64__
/* GCC does not save x29 for a clobber. */
void clear_frame_pointer(void (*callee)(void));
asm(".text; clear_frame_pointer:\n"
"	.cfi_startproc\n"
"	stp x29, x30, [sp, -16]!\n"
"	.cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
"	mov x29, 0\n"
"	blr x0\n"
"	ldp x29, x30, [sp], 16\n"
"	.cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30\n"
"	ret\n"
"	.cfi_endproc");
#else
static PROBED void clear_frame_pointer(void (*callee)(void))
{
	asm volatile("xor %%ebp, %%ebp" ::: "ebp");
	callee();
	KEEP_FRAME();
}
#endif

static PROBED void enter_kernel(void)
{
	syscall(SYS_getppid);
	KEEP_FRAME();
}

static void descend(struct walk *walk)
{
	switch (level++ % 4) {
	case 0:
		return interrupt();
	case 1:
		return clear_frame_pointer(keep_frame_pointer);
	case 2:
		return keep_frame_pointer();
	}
	return level % 8 ? enter_kernel() : clear_frame_pointer(enter_kernel);
}

int main(int argc, char **argv)
{
	struct ring *rings[LIMITS];

	if (argc != 2)
		errx(2, "usage: cramped LIBRARY");
	library = entry_of(map_code(open_file(argv[1], O_RDONLY)));
	signal(SIGUSR1, on_signal);
	watch(SYS_getppid);
	observe(library);

	for (int i = 0; i < LIMITS; i++)
		rings[i] = watch_at_most(SYS_getppid, i + 1);
	the_walk.bottom = descend;
	library(&the_walk);
	library(&the_walk);
	for (int i = 0; i < LIMITS; i++)
		print_samples(rings[i], "limited");
	return 0;
}
