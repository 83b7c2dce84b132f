// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program whose user stacks check takes, built for 64 and for 32 bits. It has no C library
 * and no optimisation, so the frames of a stack are exactly the calls written here.
 */
#include <asm/unistd.h>
#include <linux/sched.h>
#include <asm/signal.h>

#include "registers.h"

#ifdef __x86_64__
#define SYSCALL "syscall"
#define ARGUMENTS(first, second) "D"(first), "S"(second)
#define FOURTH_ARGUMENT "r10"
#define CLOBBERED "rcx", "r11", "memory"
#define CALL_SCENARIO "call *scenario(%rip)\n"
#define WORD(reg) "%r" reg
#else
#define SYSCALL "int $0x80"
#define ARGUMENTS(first, second) "b"(first), "c"(second)
#define FOURTH_ARGUMENT "esi"
#define CLOBBERED "memory"
#define CALL_SCENARIO "call *scenario\n"
#define WORD(reg) "%e" reg
#endif

#undef __always_inline
#define __always_inline inline __attribute__((always_inline))

#define FUNCTION(name, body) \
	asm(".text\n.type " name ", @function\n" name ":\n" body ".size " name ", . - " name)

static __always_inline long system_call_4(long number, long first, long second, long third,
					  long last)
{
	register long fourth asm(FOURTH_ARGUMENT) = last;

	asm volatile(SYSCALL : "+a"(number) : ARGUMENTS(first, second), "d"(third), "r"(fourth)
		     : CLOBBERED);
	return number;
}

static __always_inline long system_call(long number, long first, long second)
{
	return system_call_4(number, first, second, 0, 0);
}

/* Where the kernel has put the arguments, the environment and the auxiliary vector. */
long *first_sp;

void nested(void);
void tail_from(void);
void thread_start(void);

/* The command writes the address of a scenario here, in its copy of the file. */
void (*scenario)(void) = nested;

asm(".globl _start");
FUNCTION("_start", "xor %ebp, %ebp\nmov " WORD("sp") ", first_sp\ncall make_room\n"
	 CALL_SCENARIO "call finish\n");

/*
 * Some kernels without x32 support can map a 32-bit process's [uprobes] page only at its highest
 * address, and retry forever while the stack is there.
 */
void make_room(void)
{
#ifndef __x86_64__
	system_call(__NR_munmap, 0xffffd000, 4096);
#endif
}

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

/* Three functions without frames, of which one uses the frame pointer for something else. */
FUNCTION("bare_leaf", "nop\nret\n");
FUNCTION("bare_inner", "push " WORD("bx") "\npush " WORD("bp") "\nxor %ebp, %ebp\ncall bare_leaf\n"
	 "pop " WORD("bp") "\npop " WORD("bx") "\nret\n");
FUNCTION("bare_outer", "sub $24, " WORD("sp") "\ncall bare_inner\nadd $24, " WORD("sp") "\nret\n");
/* Its first instruction is one that a uprobe must step, and that hides how the code goes on. */
FUNCTION("stepped", "lea 0x12345678(" WORD("bx") "), %eax\nret\n");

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

#define TEXT(number) #number
#define NUMBER(number) TEXT(number)

FUNCTION("restorer", "mov $" NUMBER(__NR_rt_sigreturn) ", %eax\n" SYSCALL "\n");
#ifdef __x86_64__
FUNCTION("plain_restorer", "jmp restorer\n");
#else
FUNCTION("plain_restorer", "pop %eax\nmov $" NUMBER(__NR_sigreturn) ", %eax\n" SYSCALL "\n");
#endif

void restorer(void);
void plain_restorer(void);

void handle(int signal, void (*handler)(void), long flags)
{
	long action[5];

	action[0] = (long)handler;
	action[1] = flags | SA_RESTORER;
	action[2] = (long)(flags & SA_SIGINFO ? restorer : plain_restorer);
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

/* The first signal is a breakpoint's, in a function without a frame. */
FUNCTION("breaking", "int3\nret\n");
void breaking(void);

void signalled_twice(void)
{
	handle(SIGUSR1, handler, SA_SIGINFO);
	handle(SIGTRAP, outer_handler, 0);
	breaking();
}

#ifndef __x86_64__
#define AT_SYSINFO 32

long vsyscall;

/* As a C library makes a call with six arguments, the last of them in the frame pointer. */
FUNCTION("libc_call", "push %ebp\npush %ebx\nmov $1, %ebx\nmov $-1, %ebp\n"
	 "mov $" NUMBER(__NR_getpgid) ", %eax\ncall *vsyscall\npop %ebx\npop %ebp\nret\n");
void libc_call(void);

void through_vdso(void)
{
	long *entry = first_sp + first_sp[0] + 2;

	while (*entry++)
		;
	while (entry[0] != AT_SYSINFO)
		entry += 2;
	vsyscall = entry[1];
	libc_call();
}
#endif
