// SPDX-License-Identifier: GPL-2.0-only
/* Spins, then renames itself, at the end of main > outer > tail_from, which jumps to tail_to. */
#include <sys/prctl.h>

#define FUNCTION __attribute__((noipa)) void
#define NO_TAIL_CALL asm volatile("nop")

FUNCTION set_name(void)
{
	prctl(PR_SET_NAME, "calls");
}

FUNCTION spin(void)
{
	for (int i = 0; i < 20000000; i++)
		asm volatile("");
	set_name();
	NO_TAIL_CALL;
}

FUNCTION tail_to(void)
{
	spin();
	NO_TAIL_CALL;
}

FUNCTION tail_from(void)
{
	tail_to();
}

FUNCTION outer(void)
{
	tail_from();
	NO_TAIL_CALL;
}

int main(void)
{
	for (int i = 0; i < 5; i++)
		outer();
	return 0;
}
