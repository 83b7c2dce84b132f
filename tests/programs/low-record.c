// SPDX-License-Identifier: GPL-2.0-only
/* Makes a system call while bp points below the stack, at data that looks like a frame record. */
#include <sys/syscall.h>

int main(void)
{
	static const unsigned long data[] = { 0, 0x1234 };
	long result = SYS_getppid;

	asm volatile("mov %%rbp, %%rbx; mov %1, %%rbp; syscall; mov %%rbx, %%rbp"
		     : "+a"(result) : "d"(data) : "rbx", "rcx", "r11");
	return result < 0;
}
