// SPDX-License-Identifier: GPL-2.0-only
/* Spins in a function without a frame for as many millions of rounds as it is told, then asks. */
#include <stdlib.h>
#include <sys/syscall.h>

static long __attribute__((noipa)) leaf(long rounds)
{
	long result = SYS_getppid;

	while (rounds--)
		asm volatile("nop");
#if defined(__aarch64__)
	asm volatile("mov x8, %0; svc 0" : : "r"(result) : "x0", "x8");
#elif defined(__x86_64__)
	asm volatile("syscall" : "+a"(result) : : "rcx", "r11");
#else
	asm volatile("int $0x80" : "+a"(result));
#endif
	return result;
}

static long __attribute__((noipa)) caller(long rounds)
{
	return leaf(rounds) + 1;
}

int main(int argc, char **argv)
{
	return caller(atol(argv[1]) * 1000000) < 0;
}
