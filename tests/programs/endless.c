// SPDX-License-Identifier: GPL-2.0-only
/* Functions with frame pointers and with no way to a return. A callee ends the process. */
#include <alloca.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

#define ROUNDS 60
#define IN_ORDER __attribute__((no_reorder, aligned(16)))

static volatile int rounds, sink;

static PROBED void count_round(void)
{
	if (++rounds == ROUNDS)
		syscall(SYS_exit_group, 0);
	sink += getppid();
}

static PROBED void dispatch(void)
{
	static const void *const steps[] = { &&add, &&shift, &&count };

add:
	sink += 3;
	goto *steps[1 + sink % 2];
shift:
	sink >>= 1;
	goto *steps[sink % 3];
count:
	count_round();
	goto *steps[rounds % 3];
}

static __attribute__((noreturn)) void serve(void);

/* Its last instruction is a call, so its code seems to run on into the entry of serve(). */
static PROBED IN_ORDER void prepare(void)
{
	volatile int *parent = alloca(sizeof(int) * (1 + sink));

	*parent = getppid();
	serve();
}

static PROBED IN_ORDER void serve(void)
{
	for (;;)
		if (rounds < ROUNDS / 2)
			count_round();
		else
			dispatch();
}

int main(void)
{
	prepare();
}
