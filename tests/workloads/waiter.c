// SPDX-License-Identifier: GPL-2.0-only
/* Waits in libc, under main > outer > wait_a_little. futex takes six arguments. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) int wait_a_little(void)
{
	/* Longer than the other emulated CPU's turn, in which a wait could end before it sleeps. */
	struct timespec moment = { 0, 400000000 };
	int word = 0;

	nanosleep(&moment, NULL);
	return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &moment, NULL, -1) + 1;
}

__attribute__((noipa)) int outer(void)
{
	return wait_a_little() * 2;
}

int main(void)
{
	return outer() * 2;
}
