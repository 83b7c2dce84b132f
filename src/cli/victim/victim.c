// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program whose user stacks check takes, built for 64 and for 32 bits. It has no C library
 * and no optimisation, so the frames of a stack are exactly the calls written here.
 */
#include <asm/unistd.h>
#include <linux/sched.h>

#include "registers.h"

#ifdef __x86_64__
#define SYSCALL "syscall"
#define ARGUMENTS(first, second) "D"(first), "S"(second)
#define FOURTH_ARGUMENT "r10"
#define CLOBBERED "rcx", "r11", "memory"
#define CALL_SCENARIO "call *scenario(%rip)\n"
#else
#define SYSCALL "int $0x80"
#define ARGUMENTS(first, second) "b"(first), "c"(second)
#define FOURTH_ARGUMENT "esi"
#define CLOBBERED "memory"
#define CALL_SCENARIO "call *scenario\n"
#endif

#undef __always_inline
#define __always_inline inline __attribute__((always_inline))

#define FUNCTION(name, body) \
	asm(".text\n.type " name ", @function\n" name ":\n" body ".size " name ", . - " name)

static __always_inline long system_call(long number, long first, long second)
{
	register long fourth asm(FOURTH_ARGUMENT) = 0;

	asm volatile(SYSCALL : "+a"(number) : ARGUMENTS(first, second), "d"(0), "r"(fourth)
		     : CLOBBERED);
	return number;
}

void nested(void), tail_from(void), thread_start(void);

/* The command writes the address of a scenario here, in its copy of the file. */
void (*scenario)(void) = nested;

asm(".globl _start");
FUNCTION("_start", "xor %ebp, %ebp\n" CALL_SCENARIO "call finish\n");

void finish(void)
{
	system_call(__NR_exit_group, 0, 0);
}

void mark(void)
{
	asm volatile("mark_point: nop");
}

void inner(void)
{
	mark();
}

void outer(void)
{
	inner();
}

void nested(void)
{
	outer();
}

void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		mark();
}

void recursive(void)
{
	recurse(2);
}

void tail_to(void)
{
	mark();
}

FUNCTION("tail_from", "nop\njmp tail_to\n");

void tail_calling(void)
{
	tail_from();
}

static void *jump_buffer[5];

void throw(void)
{
	__builtin_longjmp(jump_buffer, 1);
}

void catch(void)
{
	if (!__builtin_setjmp(jump_buffer))
		throw();
	mark();
}

void jumping(void)
{
	catch();
}

void forking(void)
{
	if (system_call(__NR_fork, 0, 0)) {
		system_call(__NR_wait4, -1, 0);
		return;
	}
	outer();
}

/* The new thread ends the process. */
FUNCTION("thread_start", "xor %ebp, %ebp\ncall nested\ncall finish\n");

void threading(void)
{
	static char stack[16384] __attribute__((aligned(16)));
	long number = __NR_clone;

	asm volatile(SYSCALL "\ntest %0, %0\njz thread_start"
		     : "+a"(number)
		     : ARGUMENTS(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, stack + sizeof(stack))
		     : CLOBBERED);
	while (number > 0)
		system_call(__NR_pause, 0, 0);
}

void ask_priority(void)
{
	system_call(__NR_getpriority, 0, system_call(__NR_getpid, 0, 0));
}

void calling_kernel(void)
{
	ask_priority();
}

/* For a moment its return address is the trampoline, in a slot that no uretprobe has taken. */
void forge(void *trampoline)
{
	void **slot = (void **)__builtin_frame_address(0) + 1;
	void *caller = *slot;

	*slot = trampoline;
	mark();
	*slot = caller;
}

void forging(void)
{
	forge(__builtin_return_address(0));
}

/* Asks for a process that does not exist. Never returns. */
void with_known_registers(void)
{
	asm volatile("mov %0, %%ebx\nmov %%ebx, %%edi\nlea 1(%%ebx), %%ebp\n"
#ifdef __x86_64__
		     "lea 2(%%rbx), %%r12\nlea 3(%%rbx), %%r13\n"
		     "lea 4(%%rbx), %%r14\nlea 5(%%rbx), %%r15\n"
#endif
		     SYSCALL "\ncall finish" : : "i"(FIRST_KNOWN_VALUE), "a"(__NR_getpgid));
}
