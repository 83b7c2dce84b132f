/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the victim that are written for x86, in both widths. */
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

static __always_inline long system_call_4(long number, long first, long second, long third,
					  long last)
{
	register long fourth asm(FOURTH_ARGUMENT) = last;

	asm volatile(SYSCALL : "+a"(number) : ARGUMENTS(first, second), "d"(third), "r"(fourth)
		     : CLOBBERED);
	return number;
}

/* Where the kernel has put the arguments, the environment and the auxiliary vector. */
long *first_sp;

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
	system_call_4(__NR_munmap, 0xffffd000, 4096, 0, 0);
#endif
}

FUNCTION("tail_from", "nop\njmp tail_to\n");

/* The new thread ends the process. */
FUNCTION("thread_start", "xor %ebp, %ebp\ncall nested\ncall finish\n");

static __always_inline void start_thread(long flags, void *stack)
{
	long number = __NR_clone;

	asm volatile(SYSCALL "\ntest %0, %0\njz thread_start"
		     : "+a"(number) : ARGUMENTS(flags, stack) : CLOBBERED);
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

#ifdef __x86_64__
/* As a compiler writes them without frame pointers. Only its prologue tells the second's frame. */
asm(".text\n.p2align 4");
FUNCTION("omitting", "push %rbp\nmov $1, %ebp\ncall never_returning\npop %rbp\nret\n.p2align 4\n");
FUNCTION("never_returning", "push %rbx\nsub $32, %rsp\ncall inner\ncall finish\nud2\n");
#endif

FUNCTION("restorer", "mov $" NUMBER(__NR_rt_sigreturn) ", %eax\n" SYSCALL "\n");
#ifdef __x86_64__
FUNCTION("plain_restorer", "jmp restorer\n");
#else
FUNCTION("plain_restorer", "pop %eax\nmov $" NUMBER(__NR_sigreturn) ", %eax\n" SYSCALL "\n");
#endif

void plain_restorer(void);
#define PLAIN_RESTORER plain_restorer

/* The first signal is a breakpoint's, in a function without a frame. */
FUNCTION("breaking", "int3\nret\n");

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
