// SPDX-License-Identifier: GPL-2.0-only
/* callchain-fix survey: samples the host, and says how many of each program's stacks are whole. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "events.h"
#include "findings.h"
#include "module.h"
#include "output.h"

/* A short process should still be there when its files are opened. */
#define READ_MILLISECONDS 100
#define MOST_MEMORY (2UL << 30)

static struct findings findings;
static pid_t wanted_pid, own_pid;
static uint64_t samples;
static sig_atomic_t interrupted;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void interrupt(int number)
{
	__atomic_store_n(&interrupted, true, __ATOMIC_RELAXED);
}

/* A task of another PID namespace has the id 0, and nothing can be read of it. */
static void take(const struct sample *sample)
{
	if (!sample->given.count || !sample->pid || sample->pid == own_pid ||
	    (wanted_pid && sample->pid != wanted_pid && sample->tid != wanted_pid))
		return;
	samples++;
	tally_sample(sample, findings.compares);
}

static void refuse_impossible(const struct survey_options *options)
{
	long most;

	if (geteuid())
		errx(EXIT_NOT_RUN, "not root: survey samples every process");
	if (options->pid && kill(options->pid, 0) && errno == ESRCH)
		errx(EXIT_NOT_RUN, "no process has the id %u", options->pid);
	most = read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate");
	if (options->frequency > most)
		errx(EXIT_NOT_RUN, "--frequency is above kernel.perf_event_max_sample_rate, %ld",
		     most);
}

/* Each CPU and each sampled file takes a descriptor, and a forged file can ask for any memory. */
static void set_limits(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MOST_MEMORY, MOST_MEMORY });
}

static void sample_for(unsigned int seconds)
{
	const double start = now();

	/* A second interrupt ends the command. */
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = interrupt, .sa_flags = SA_RESETHAND },
		  NULL);
	while (now() - start < seconds && !__atomic_load_n(&interrupted, __ATOMIC_RELAXED)) {
		show_progress("Sampling: %.0f of %u s, %" PRIu64 " samples", now() - start, seconds,
			      samples);
		sampler_read(READ_MILLISECONDS, take);
	}
	sampler_stop();
	findings.seconds = now() - start;
	sampler_read(0, take);
}

static void note_cost(const struct module_state *before, const struct module_state *after)
{
	const double spent = after->walk_ns - before->walk_ns;

	findings.has_cost = findings.sampler.hears_module && after->stacks > before->stacks;
	if (!findings.has_cost)
		return;
	findings.ns_per_sample = spent / (after->stacks - before->stacks);
	findings.cpu_percent = 100 * spent / 1e9 / findings.seconds / findings.sampler.cpu_count;
}

enum exit_code survey(const struct survey_options *options, bool json)
{
	struct module_state before, after;
	const struct sampler *sampler;

	refuse_impossible(options);
	set_limits();
	wanted_pid = options->pid;
	own_pid = getpid();

	sampler = sampler_start(options->frequency);
	before = module_read();
	findings.frequency = options->frequency;
	findings.loaded = before.loaded;
	findings.dry_run = before.dry_run;
	findings.counts_ends = before.has_ends;
	findings.compares = before.dry_run && sampler->hears_module;
	sample_for(options->seconds);
	after = module_read();
	findings.sampler = *sampler;
	note_cost(&before, &after);

	show_progress("Reading symbols");
	findings.tally = tally_finish();
	end_progress();
	if (after.instance != before.instance || after.dry_run != before.dry_run)
		errx(EXIT_NOT_RUN, "the module or its dry_run changed meanwhile: run survey again");
	if (json)
		print_findings_as_json(&findings);
	else
		print_findings(&findings);
	return EXIT_RIGHT;
}
