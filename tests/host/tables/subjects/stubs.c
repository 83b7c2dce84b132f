// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls through each kind of PLT stub. On x86 it does so under the trap flag, and prints the offset
 * from its ELF header and the sp of each of its own instructions that ran.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __i386__
#define REG_RIP REG_EIP
#define REG_RSP REG_ESP
#endif

#define TRAP_FLAG 0x100

extern const char __ehdr_start[], etext[];

static struct {
	unsigned long offset, sp;
} steps[1000];
static volatile unsigned int step_count;
static volatile int stepping;
static void *volatile taken;

static int chosen(void)
{
	return 1;
}

static void *choose(void)
{
	return chosen;
}

/* A static program has stubs only for such functions. */
int indirect(void) __attribute__((ifunc("choose")));

static void on_trap(int signal, siginfo_t *info, void *context)
{
#ifndef __aarch64__
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const char *ip = (const char *)registers[REG_RIP];

	if (ip >= __ehdr_start && ip < etext && step_count < 1000) {
		steps[step_count].offset = ip - __ehdr_start;
		steps[step_count++].sp = registers[REG_RSP];
	}
	registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | (stepping ? TRAP_FLAG : 0);
#endif
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	/* A function whose address is taken gets its stub in .plt.got. */
	taken = getuid;
	stepping = 1;
	raise(SIGTRAP);
	for (int round = 0; round < 2; round++) {
		getppid();
		getuid();
		indirect();
	}
	stepping = 0;
	for (unsigned int i = 0; i < step_count; i++)
		printf("%lu %lu\n", steps[i].offset, steps[i].sp);
	return 0;
}
