// SPDX-License-Identifier: GPL-2.0-only
/* What the guests' programs share. Where the command would skip a case, these exit. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

#define PENDING_TABLES "/sys/kernel/callchain_fix/unwind_tables/pending"

extern const char __executable_start[];

void skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	verrx(1, format, arguments);
}

long require(long value, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (value < 0)
		verr(1, format, arguments);
	va_end(arguments);
	return value;
}

int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->size = sizeof(*attr);
	return syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr own_return_probe(const void *function)
{
	return uprobe_event("/proc/self/exe", (const char *)function - __executable_start, true);
}

pid_t spawn(void)
{
	unsigned int seed = random();
	pid_t child = require(fork(), "fork");

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		srandom(seed);
	}
	return child;
}

void sleep_up_to(int milliseconds)
{
	usleep(1000 * (1 + random() % milliseconds));
}

void await_pending_tables(void)
{
	do
		usleep(10000);
	while (!access(PENDING_TABLES, F_OK) && read_number(AT_FDCWD, PENDING_TABLES));
}
