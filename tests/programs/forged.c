// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples a system call under five frames, with one word of their records forged. Record 0 is the
 * newest. The argument "N=ADDRESS" sets a return address, and "N:M" leads record N to record M.
 */
#include <alloca.h>
#include <err.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "own-samples.h"

#define RECORDS 5
#ifdef __x86_64__
#define ENTER_KERNEL(number) asm volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory")
#else
#define ENTER_KERNEL(number) asm volatile("int $0x80" : "+a"(number) : : "memory")
#endif

static unsigned long *records[RECORDS], address;
static unsigned int forged, leads_to;
static volatile int unknown_size = 16;
static bool loops;

/* After alloca() only the record leads to the caller, so no rule can get around the forgery. */
#define NOTE_RECORD(level) ({ \
	asm volatile("" : : "r"(alloca(unknown_size)) : "memory"); \
	records[level] = __builtin_frame_address(0); \
})

PROBED void level_0(void)
{
	unsigned long *word, saved;
	long number = SYS_getppid;

	NOTE_RECORD(0);
	word = records[forged] + !loops;
	saved = *word;
	*word = loops ? (unsigned long)records[leads_to] : address;
	ENTER_KERNEL(number);
	*word = saved;
	KEEP_FRAME();
}

#define LEVEL(level, callee) \
PROBED void level_##level(void) \
{ \
	NOTE_RECORD(level); \
	callee(); \
	KEEP_FRAME(); \
}

LEVEL(1, level_0)
LEVEL(2, level_1)
LEVEL(3, level_2)
LEVEL(4, level_3)

int main(int argc, char **argv)
{
	struct ring *ring = sample_system_call(SYS_getppid);

	while (*++argv) {
		loops = sscanf(*argv, "%u:%u", &forged, &leads_to) == 2;
		if ((!loops && sscanf(*argv, "%u=%lx", &forged, &address) != 2) ||
		    forged >= RECORDS || leads_to >= RECORDS)
			errx(2, "usage: forged [N=ADDRESS | N:M]...");
		/* The second call meets cached rules. */
		level_4();
		level_4();
		print_samples(ring, *argv);
	}
	return 0;
}
