// SPDX-License-Identifier: GPL-2.0-only
/* For step-oracle: calls through a retpoline, under main > outer > dispatch. */
#include <sys/mman.h>

#include "own-samples.h"
#include "stop.h"

PROBED void fatal(void)
{
	abort();
}

/* Its address follows a call, as a return address does. */
PROBED void target(void)
{
	KEEP_FRAME();
}

PROBED void dispatch(void (*function)(void))
{
	function();
	KEEP_FRAME();
}

PROBED void outer(void)
{
	dispatch(target);
	KEEP_FRAME();
}

int main(void)
{
	require_call_before(target);
	require(mlockall(MCL_CURRENT), "lock the program's pages");
	STOP();
	/* The second call meets cached rules. */
	outer();
	outer();
	STOP();
	return 0;
}
