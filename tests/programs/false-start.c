// SPDX-License-Identifier: GPL-2.0-only
/* Samples a function whose unwind data leaves out a push, of an address in the middle of _start. */
#include <sys/syscall.h>

#include "own-samples.h"

asm(".text\n.type pusher, @function\npusher:\n.cfi_startproc\n"
	"push %rsi\nmov %edi, %eax\nsyscall\npop %rsi\nret\n.cfi_endproc\n.size pusher, . - pusher");
void pusher(int number, const char *word);
extern const char _start[];

int main(void)
{
	struct ring *ring = sample_system_call(SYS_getppid);

	/* The second call meets cached rules. */
	pusher(SYS_getppid, _start + 8);
	pusher(SYS_getppid, _start + 8);
	print_samples(ring, "push");
	return 0;
}
