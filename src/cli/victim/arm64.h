/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the victim that are written for arm64. */
#include <linux/prctl.h>

#include "../bpf/observation.h"

static __always_inline long system_call_4(long number, long first, long second, long third,
					  long last)
{
	register long x0 asm("x0") = first, x1 asm("x1") = second, x2 asm("x2") = third;
	register long x3 asm("x3") = last, x8 asm("x8") = number;

	asm volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
}

asm(".globl _start");
FUNCTION("_start", "mov x29, 0\nbl take_name\n"
	 "adrp x0, scenario\nldr x0, [x0, :lo12:scenario]\nblr x0\nbl finish\n");

/* By this the observer knows it at a breakpoint in the kernel. */
void take_name(void)
{
	static const long name[2] = { VICTIM_NAME_WORD };

	system_call_4(__NR_prctl, PR_SET_NAME, (long)name, 0, 0);
}

FUNCTION("tail_from", "nop\nb tail_to\n");

/* The new thread ends the process. */
FUNCTION("thread_start", "mov x29, 0\nbl nested\nbl finish\n");

static __always_inline void start_thread(long flags, void *stack)
{
	asm volatile("mov x0, %0\nmov x1, %1\nmov x8, %2\nsvc 0\ncbz x0, thread_start"
		     : : "r"(flags), "r"(stack), "i"(__NR_clone) : "x0", "x1", "x8", "memory");
}

/* Three functions without frames, of which one uses the frame pointer for something else. */
FUNCTION("bare_leaf", "nop\nret\n");
FUNCTION("bare_inner", "stp x30, x29, [sp, -16]!\nmov x29, 0\nbl bare_leaf\n"
	 "ldp x30, x29, [sp], 16\nret\n");
FUNCTION("bare_outer", "sub sp, sp, 32\nstr x30, [sp, 8]\nbl bare_inner\n"
	 "ldr x30, [sp, 8]\nadd sp, sp, 32\nret\n");
/* Its first instruction is one that a uprobe must step, and that hides how the code goes on. */
FUNCTION("stepped", "add x0, x1, 1\nret\n");

FUNCTION("restorer", "mov x8, " NUMBER(__NR_rt_sigreturn) "\nsvc 0\n");
/* The kernel then takes the vDSO's. */
#define PLAIN_RESTORER ((void *)0)

/* The first signal is a breakpoint's, in a function without a frame. */
FUNCTION("breaking", "brk 0\nret\n");
