// SPDX-License-Identifier: GPL-2.0-only
/* Starts one process after another, each of which does something awkward under uretprobes. */
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "misbehave.h"

#define STACK_SIZE 65536
/* More than the kernel keeps pending. */
#define DEEPEST_NEST 70

uintptr_t trampoline;
static __thread jmp_buf escape;
static ucontext_t contexts[2];

void doom(void)
{
	struct itimerval timer = { .it_value.tv_usec = 1000 * (50 + random() % 900) };

	setitimer(ITIMER_REAL, &timer, NULL);
}

void get_sampled(void)
{
	for (int calls = 0; calls < 8; calls++) {
		getppid();
		for (int i = 0; i < 2000; i++)
			KEEP_FRAME();
	}
}

static PROBED void tail_last(void (*action)(void))
{
	trampoline = (uintptr_t)__builtin_return_address(0);
	action();
	KEEP_FRAME();
}

static PROBED void tail_first(void (*action)(void))
{
	tail_last(action);
}

static PROBED void nest(int depth, void (*action)(void))
{
	if (depth)
		nest(depth - 1, action);
	else
		tail_first(action);
	KEEP_FRAME();
}

static void under_probes(void (*action)(void))
{
	nest(random() % 32 ? random() % 4 : DEEPEST_NEST, action);
}

static void jump_out(void)
{
	get_sampled();
	longjmp(escape, 1);
}

static void jump(void)
{
	if (!setjmp(escape))
		under_probes(jump_out);
}

/* The child goes back through its parent's probes, and is then as its parent. */
static void fork_and_leave(void)
{
	if (!fork()) {
		doom();
		return;
	}
	get_sampled();
	wait(NULL);
	_exit(0);
}

static void start_program(void)
{
	get_sampled();
	require(execl("/proc/self/exe", "misbehave", NULL), "run itself");
}

static void end_thread(void)
{
	get_sampled();
	syscall(SYS_exit, 0);
}

static void *run_thread(void *unused)
{
	void (*const actions[])(void) = { get_sampled, jump, end_thread };

	for (;;)
		under_probes(PICK(actions));
	return NULL;
}

static void start_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, run_thread, NULL);
	under_probes(random() % 2 ? start_program : get_sampled);
	pause();
}

static void handle_signal(int signal)
{
	under_probes(signal == SIGUSR1 ? get_sampled : jump);
	if (signal == SIGUSR1)
		raise(SIGUSR2);
}

static void take_signals(void)
{
	struct sigaction action = { .sa_handler = handle_signal };

	sigaction(SIGUSR1, &action, NULL);
	action.sa_flags = SA_SIGINFO;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR1);
}

static void switch_back(void)
{
	get_sampled();
	swapcontext(&contexts[1], &contexts[0]);
}

static void run_fibre(void)
{
	for (;;)
		under_probes(switch_back);
}

/* Uretprobes cannot follow this, so the kernel may end the process. */
static void switch_stacks(void)
{
	static char stack[STACK_SIZE];

	if (!contexts[1].uc_stack.ss_sp) {
		getcontext(&contexts[1]);
		contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
		makecontext(&contexts[1], run_fibre, 0);
	}
	swapcontext(&contexts[0], &contexts[1]);
	get_sampled();
}

static void probe_returns(const void *function)
{
	struct perf_event_attr attr = own_return_probe(function);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	require(open_event(&attr, -1, 0), "open a uretprobe");
}

int main(int argc, char **argv)
{
	void (*const actions[])(void) = {
		get_sampled, jump, fork_and_leave, start_program, start_threads, take_signals,
		switch_stacks, recurse_deeply, forge_stack_and_code, forge_stack_and_code,
		forge_stack_and_code, forge_stack_and_code,
	};
	int status;

	if (argc < 2)
		return 0;
	srandom(atol(argv[1]));
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	probe_returns(nest);
	probe_returns(tail_first);
	probe_returns(tail_last);

	for (;;) {
		size_t chosen = random() % ARRAY_SIZE(actions);

		if (!spawn()) {
			doom();
			for (;;)
				under_probes(actions[chosen]);
		}
		wait(&status);
		if (status && status != SIGALRM && actions[chosen] != switch_stacks)
			errx(1, "action %zu has ended with status %#x", chosen, status);
	}
}
