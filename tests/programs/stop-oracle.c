// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stops a thread of an x86-64 program at random moments. For each stop it prints perf's user
 * callchain ("seen") and what the kernel's walk of frame pointers gives ("kernel"); at the end,
 * the executable ranges ("code"). The program prints the thread's id when it is ready.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stepper.h"
#include "support.h"

static pid_t start_program(char **command)
{
	int ends[2];
	pid_t pid;

	require(pipe(ends), "make a pipe");
	pid = spawn();
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(*command, command);
		err(1, "%s", *command);
	}
	close(ends[1]);
	if (fscanf(fdopen(ends[0], "r"), "%d", &child) != 1)
		errx(1, "the program has named no thread");
	return pid;
}

/* An emulator runs one CPU at a time, for long turns. */
static void share_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	require(sched_setaffinity(0, sizeof(one), &one), "keep to one CPU");
	require(sched_setaffinity(child, sizeof(one), &one), "move the thread");
	require(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "use SCHED_FIFO");
}

/* Returns the signal for which the thread has stopped instead, if any. */
static long stop_thread(void)
{
	int status;

	require(ptrace(PTRACE_INTERRUPT, child, 0, 0), "stop the thread");
	if (waitpid(child, &status, __WALL) < 0 || !WIFSTOPPED(status))
		errx(1, "the thread has ended");
	return status >> 16 ? 0 : WSTOPSIG(status);
}

/* Unlike ptrace, process_vm_readv() heeds a page's protection, as the kernel's walk does. */
static struct stack kernel_stack(const struct cpu *cpu)
{
	struct stack stack = { 1, { cpu->ip } };
	uint64_t record[2] = { cpu->fp };
	struct iovec here = { record, sizeof(record) };

	while (stack.count < MAX_FRAMES) {
		struct iovec there = { (void *)record[0], sizeof(record) };

		if (process_vm_readv(child, &here, 1, &there, 1, 0) != sizeof(record))
			break;
		stack.frames[stack.count++] = record[1];
	}
	return stack;
}

static void print_stack(const char *label, struct stack stack)
{
	fputs(label, stdout);
	for (int i = 0; i < stack.count; i++)
		printf(" %" PRIx64, stack.frames[i]);
	putchar('\n');
}

static void print_code_ranges(void)
{
	char path[32], rights[5];
	uint64_t start, end;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", child);
	maps = fopen(path, "r");
	while (fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &start, &end, rights) == 3)
		if (rights[2] == 'x')
			printf("code %" PRIx64 " %" PRIx64 "\n", start, end);
}

int main(int argc, char **argv)
{
	pid_t program;

	if (argc < 3)
		errx(2, "usage: stop-oracle STOPS PROGRAM [ARGUMENT...]");
	program = start_program(argv + 2);
	share_cpu();
	require(ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL), "trace the thread");
	open_ring();
	for (int left = atoi(argv[1]); left--;) {
		struct cpu cpu;
		long signal;

		sleep_up_to(3);
		signal = stop_thread();
		/* ptrace waits until the thread is off its CPU, and so for the sample. */
		read_cpu(&cpu, &(siginfo_t){});
		print_stack("seen", sampled_stack());
		print_stack("kernel", kernel_stack(&cpu));
		require(ptrace(PTRACE_CONT, child, 0, signal), "resume the thread");
	}
	print_code_ranges();
	kill(child, SIGKILL);
	kill(program, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0)
		;
	return 0;
}
