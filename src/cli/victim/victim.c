// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program whose user stacks check takes, built for 64 and for 32 bits. It has no C library
 * and no optimisation, so the frames of a stack are exactly the calls written here.
 */
#include <asm/unistd.h>
#include <linux/sched.h>
#include <asm/signal.h>

#undef __always_inline
#define __always_inline inline __attribute__((always_inline))

#define FUNCTION(name, body) \
	asm(".text\n.type " name ", @function\n" name ":\n" body ".size " name ", . - " name)
#define TEXT(number) #number
#define NUMBER(number) TEXT(number)

#ifdef __aarch64__
#include "arm64.h"
#else
#include "x86.h"
#endif

static __always_inline long system_call(long number, long first, long second)
{
	return system_call_4(number, first, second, 0, 0);
}

void nested(void);
void tail_from(void);

/* The command writes the address of a scenario here, in its copy of the file. */
void (*scenario)(void) = nested;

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
	if (system_call(__NR_clone, SIGCHLD, 0)) {
		system_call(__NR_wait4, -1, 0);
		return;
	}
	outer();
}

void threading(void)
{
	static char stack[16384] __attribute__((aligned(16)));

	start_thread(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, stack + sizeof(stack));
	for (;;)
		system_call(__NR_sched_yield, 0, 0);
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

void bare_outer(void);
void bare_leaf(void);
void stepped(void);

void frameless(void)
{
	bare_outer();
}

void calling_directly(void)
{
	stepped();
}

void (*pointer)(void) = stepped;

void calling_by_pointer(void)
{
	pointer();
}

/* Tells the command where uretprobes return to. */
void reveal_trampoline(void)
{
	long long trampoline = (unsigned long)__builtin_return_address(0);

	system_call_4(__NR_write, 1, (long)&trampoline, sizeof(trampoline), 0);
}

void revealing(void)
{
	reveal_trampoline();
}

void restorer(void);

void handle(int signal, void (*handler)(void), long flags)
{
	long action[5];

	action[0] = (long)handler;
	action[1] = flags;
	action[2] = (long)(flags & SA_SIGINFO ? restorer : PLAIN_RESTORER);
	action[1] |= action[2] ? SA_RESTORER : 0;
	action[3] = 0;
	action[4] = 0;
	system_call_4(__NR_rt_sigaction, signal, (long)action, 0, sizeof(long long));
}

void raising(void)
{
	system_call(__NR_kill, system_call(__NR_getpid, 0, 0), SIGUSR1);
}

void handler(void)
{
	mark();
}

void signalled(void)
{
	handle(SIGUSR1, handler, 0);
	raising();
}

void signalled_aside(void)
{
	static char memory[65536];
	static stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

	system_call(__NR_sigaltstack, (long)&stack, 0);
	handle(SIGUSR1, handler, SA_ONSTACK | SA_SIGINFO);
	raising();
}

void outer_handler(void)
{
	raising();
	finish();
}

void breaking(void);

void signalled_twice(void)
{
	handle(SIGUSR1, handler, SA_SIGINFO);
	handle(SIGTRAP, outer_handler, 0);
	breaking();
}
