// SPDX-License-Identifier: GPL-2.0-only
/* Samples a system call under a function whose unwind data says that it is its own caller. */
#include <sys/syscall.h>

#include "own-samples.h"

PROBED void leaf(void)
{
	long number = SYS_getppid;

	asm volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
}

/* With the CFA at sp, the return address is the one that its own call has pushed. */
asm(".text\n.type liar, @function\nliar:\n.cfi_startproc\n.cfi_def_cfa_offset 0\n"
	"call leaf\nret\n.cfi_endproc\n.size liar, . - liar");
void liar(void);

int main(void)
{
	struct ring *ring = sample_system_call(SYS_getppid);

	/* The second call meets cached rules. */
	liar();
	liar();
	print_samples(ring, "loop");
	return 0;
}
