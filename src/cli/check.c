// SPDX-License-Identifier: GPL-2.0-only
/* Picks the cases and runs each in a child process. */
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "advice.h"
#include "call_counting.h"
#include "module.h"
#include "output.h"
#include "report.h"
#include "symbols.h"

#define CASE_SECONDS 120

const struct check_case *running_case;
struct result *result;
static sigset_t child_signal;

static void __noreturn end_case(bool is_error, const char *format, va_list arguments)
{
	if (!running_case)
		verrx(EXIT_NOT_RUN, format, arguments);
	vsnprintf(result->reason, sizeof(result->reason), format, arguments);
	result->is_error = is_error;
	_exit(0);
}

void skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	end_case(false, format, arguments);
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	end_case(true, format, arguments);
}

long require(long value, const char *format, ...)
{
	const char *cause;
	va_list arguments;
	char what[160];

	if (value >= 0)
		return value;
	cause = strerror(errno);
	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	skip("cannot %s: %s", what, cause);
}

static bool matches(const struct check_case *entry, const char *pattern)
{
	return !fnmatch(pattern, entry->name, 0) || !fnmatch(pattern, entry->fixup, 0);
}

/* The picked case after @last, or the first one. */
static const struct check_case *next_case(const struct check_case *last, char *const *patterns)
{
	for (size_t list = 0; case_lists[list]; list++) {
		for (const struct check_case *entry = case_lists[list]; entry->name; entry++) {
			bool picked = !*patterns;

			for (char *const *pattern = patterns; *pattern; pattern++)
				picked |= matches(entry, *pattern);
			if (picked && !last)
				return entry;
			if (entry == last)
				last = NULL;
		}
	}
	return NULL;
}

static void refuse_unknown(char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!next_case(NULL, (char *[]){ *patterns, NULL }))
			errx(EXIT_NOT_RUN, "no case or fixup is named '%s'; see check --list",
			     printable(*patterns));
}

static void refuse_closed_kernel(void)
{
	FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	char modes[64] = "";

	if (geteuid())
		errx(EXIT_NOT_RUN, "not root: check uses kernel probes and BPF");
	if (!file)
		return;
	if (fgets(modes, sizeof(modes), file) && strstr(modes, "[confidentiality]"))
		errx(EXIT_NOT_RUN, "the kernel's lockdown=confidentiality forbids probes and BPF");
	fclose(file);
}

static bool is_asked_for(const struct check_case *entry, char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!strcmp(*patterns, entry->name) || !strcmp(*patterns, entry->fixup))
			return true;
	return !entry->optional || !is_left_off(entry->fixup);
}

static void __noreturn run_in_child(char *const *patterns)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	cpu_set_t here;

	if (!is_asked_for(running_case, patterns))
		skip("the fixup %s is off: name this case to run it", running_case->fixup);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_UNBLOCK, &child_signal, NULL);
	exempt_from_scan_limit();
	/* Kernels before 5.11 charge BPF to this limit. If it stays low, loading says so. */
	setrlimit(RLIMIT_MEMLOCK, &unlimited);
	libbpf_set_print(NULL);

	/* Some events belong to one CPU. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	require(sched_setaffinity(0, sizeof(here), &here), "stay on one CPU");

	skip_if_ftrace_crashes();
	running_case->run(running_case->argument);
	if (!result->stacks)
		fail("no stack was taken");
	_exit(0);
}

/* The parent keeps the time, since a case that is stopped would not act on an alarm of its own. */
static bool ends_in_time(pid_t child, int *ending)
{
	const struct timespec limit = { CASE_SECONDS };
	pid_t ended;

	while (!(ended = waitpid(child, ending, WNOHANG))) {
		if (sigtimedwait(&child_signal, NULL, &limit) < 0 && errno == EAGAIN) {
			kill(child, SIGKILL);
			return false;
		}
	}
	if (ended < 0)
		err(EXIT_NOT_RUN, "cannot wait for %s", running_case->name);
	return true;
}

#define NOTE_ERROR(...) \
	(result->is_error = snprintf(result->reason, sizeof(result->reason), __VA_ARGS__))

static void run_case(char *const *patterns)
{
	pid_t child;
	int ending;

	memset(result, 0, sizeof(*result));
	fflush(stdout);
	child = fork();
	if (!child)
		run_in_child(patterns);
	if (child < 0)
		err(EXIT_NOT_RUN, "cannot run %s", running_case->name);
	if (!ends_in_time(child, &ending))
		NOTE_ERROR("the case hung for %d seconds", CASE_SECONDS);
	else if (WIFSIGNALED(ending))
		NOTE_ERROR("the case was ended by a signal: %s", strsignal(WTERMSIG(ending)));
	else if (WEXITSTATUS(ending))
		NOTE_ERROR("the case exited with status %d", WEXITSTATUS(ending));
	make_printable(result->reason, sizeof(result->reason));
}

enum exit_code check(char *const *patterns, bool json, bool verbose)
{
	struct totals totals = {};

	refuse_unknown(patterns);
	refuse_closed_kernel();
	result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (result == MAP_FAILED)
		err(EXIT_NOT_RUN, "cannot map memory");
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);
	symbols_read_kernel();

	report_begin(json, verbose);
	while ((running_case = next_case(running_case, patterns))) {
		report_start_of(running_case);
		run_case(patterns);
		totals.verdicts[verdict_of(result)]++;
		totals.errors += result->is_error;
		report_case(running_case, result);
	}
	report_end(&totals);

	if (totals.verdicts[VERDICT_WRONG])
		return EXIT_WRONG;
	if (totals.errors)
		return EXIT_NOT_RUN;
	if (totals.verdicts[VERDICT_RIGHT])
		return EXIT_RIGHT;
	warnx("no case could run: %s", result->reason);
	return EXIT_NOT_RUN;
}

enum exit_code list_cases(char *const *patterns)
{
	refuse_unknown(patterns);
	for (const struct check_case *entry = NULL; (entry = next_case(entry, patterns));)
		printf("%-32s %s\n", entry->name, entry->fixup);
	return EXIT_RIGHT;
}
