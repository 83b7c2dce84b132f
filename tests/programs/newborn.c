// SPDX-License-Identifier: GPL-2.0-only
/* Samples a child of clone() before its first instruction, when it has made no call. */
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "own-samples.h"

static char stack[1 << 16] __attribute__((aligned(16)));

PROBED void fatal(void)
{
	abort();
}

/* Its address follows a call, as a return address does. */
PROBED int child(void *unused)
{
	return 0;
}

PROBED void start_child(void)
{
	struct perf_event_attr switches = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
	};
	/* On i386 the argument lies where the parent's return address would. */
	pid_t pid = clone(child, stack + sizeof(stack) / 2, CLONE_VM | SIGCHLD, child);
	struct ring *ring = sample(switches, require(pid, "clone"));

	kill(pid, SIGSTOP);
	require(waitpid(pid, NULL, WUNTRACED), "wait for the child");
	print_samples(ring, "child");
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

int main(void)
{
	cpu_set_t one;

	require_call_before(child);
	/* So the child cannot run before its parent waits. */
	CPU_ZERO(&one);
	CPU_SET(0, &one);
	require(sched_setaffinity(0, sizeof(one), &one), "keep to one CPU");
	require(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "use SCHED_FIFO");
	/* The first opening of an event sleeps. */
	sample((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES, .disabled = 1,
	}, 0);
	start_child();
	return 0;
}
