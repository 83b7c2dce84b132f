// SPDX-License-Identifier: GPL-2.0-only
/* Functions with frame pointers and with no way to a return. A callee ends the process. */
#include <unistd.h>

#include "support.h"

#define ROUNDS 60

static volatile int rounds, sink;

static PROBED void count_round(void)
{
	if (++rounds == ROUNDS)
		_exit(0);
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

static PROBED void serve(void)
{
	for (;;)
		if (rounds < ROUNDS / 2)
			count_round();
		else
			dispatch();
}

int main(void)
{
	serve();
}
