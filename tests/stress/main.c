// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loads and unloads the module while the workers sample, toggle and misbehave. Each load lasts for
 * its share of the toggles and of the stacks. Prints as JSON what happened while it was loaded.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define UNDISTURBED_STACKS 200
#define USAGE "usage: stress SEED SLOWNESS LOADS TOGGLES STACKS STACKS_OF_EACH_SOURCE FIXUP..."
#define MAX_FIXUPS 32
#define RACING_TOGGLES 2

static const char *const source_names[] = { "timer", "nmi", "tracepoint", "bpf" };
static const char *const counter_names[] = { "stacks", "compared", "mismatched" };

struct shared *shared;
char **fixups;
int fixup_count, slowness;

static long from_source[SOURCE_COUNT], counted[ARRAY_SIZE(counter_names)], repaired[MAX_FIXUPS];

static void misbehave(int width)
{
	char seed[16];

	snprintf(seed, sizeof(seed), "%ld", random());
	setpriority(PRIO_PROCESS, 0, 0);
#ifdef __x86_64__
	if (width == 32)
		require(execl(BIN "misbehave32", "misbehave", seed, NULL), "run misbehave32");
#endif
	require(execl(BIN "misbehave", "misbehave", seed, NULL), "run misbehave");
}

/* Two of each sampler, so that one goes on while the other opens its events. */
static struct { void (*work)(int argument); int argument; pid_t pid; } workers[] = {
	{ sample, SOURCE_TIMER }, { sample, SOURCE_NMI }, { sample, SOURCE_TRACEPOINT },
	{ sample, SOURCE_TIMER }, { sample, SOURCE_NMI }, { sample, SOURCE_TRACEPOINT },
	{ sample, SOURCE_BPF }, { sample, SOURCE_BPF },
	{ toggle_fixups }, { toggle_fixups }, { toggle_fixups },
	{ replug_cpu }, { reload_other_code }, { misbehave, 64 }, { misbehave, 32 },
};

static void start_workers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		workers[i].pid = spawn();
		if (workers[i].pid)
			continue;
		require(setpgid(0, 0), "start a process group");
		workers[i].work(workers[i].argument);
	}
}

static void watch_workers(void)
{
	int status;

	if (waitpid(-1, &status, WNOHANG) > 0)
		errx(1, "a worker has ended, with status %#x", status);
	usleep(50000);
}

/* By group: a victim's descendants can go on forking for ever, and they hold its events. */
static void stop_workers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		require(kill(-workers[i].pid, SIGKILL), "stop a worker");
	while (wait(NULL) > 0)
		;
}

static long read_counter(const char *directory, const char *file)
{
	char path[128];

	snprintf(path, sizeof(path), SYSFS "%s/%s", directory, file);
	return read_number(AT_FDCWD, path);
}

/* The goals are totals since the start. */
static void stay_loaded(bool dry_run, long toggles, long stacks, long stacks_of_each)
{
	long before[SOURCE_COUNT];

	load_module("callchain_fix", dry_run ? "dry_run=1 frameless=1" : "");
	/* The writers choose at random, so each policy of the user walk first gets a turn. */
	while (read_counter(".", "stacks") < UNDISTURBED_STACKS)
		watch_workers();
	for (int i = 0; i < SOURCE_COUNT; i++)
		before[i] = shared->stacks[i];

	shared->toggles_wanted = toggles;
	while (shared->toggles < toggles || shared->toggling)
		watch_workers();
	while (counted[0] + read_counter(".", "stacks") < stacks)
		watch_workers();
	for (int i = 0; i < SOURCE_COUNT; i++)
		while (from_source[i] + shared->stacks[i] - before[i] < stacks_of_each)
			watch_workers();

	/* No comparison may come after the counters are read. */
	write_text(PARAMETERS "dry_run", "0");
	for (int i = 0; i < SOURCE_COUNT; i++)
		from_source[i] += shared->stacks[i] - before[i];
	for (int i = 0; i < fixup_count; i++)
		repaired[i] += read_counter(fixups[i], "repaired");
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		counted[i] += read_counter(".", counter_names[i]);

	shared->toggles_wanted = shared->toggles + RACING_TOGGLES;
	sleep_up_to(40);
	unload_module("callchain_fix");
}

static void print_totals(long loads)
{
	printf("{\"loads\": %ld, \"toggles\": %ld, \"hotplugs\": %ld, \"bpf_loads\": %ld, ",
	       loads, shared->toggles, shared->hotplugs, shared->bpf_loads);
	for (int i = 0; i < SOURCE_COUNT; i++)
		printf("\"%s\": %ld, ", source_names[i], from_source[i]);
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		printf("\"%s\": %ld, ", counter_names[i], counted[i]);
	for (int i = 0; i < fixup_count; i++)
		printf("\"%s\": %ld, ", fixups[i], repaired[i]);
	printf("\"other_loads\": %ld}\n", shared->other_loads);
}

int main(int argc, char **argv)
{
	long loads;

	if (argc < 8 || argc > 7 + MAX_FIXUPS)
		errx(2, USAGE);
	srandom(atol(argv[1]));
	slowness = atoi(argv[2]);
	loads = atol(argv[3]);
	fixups = argv + 7;
	fixup_count = argc - 7;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	require(shared == MAP_FAILED ? -1 : 0, "map the counters");
	require(setpriority(PRIO_PROCESS, 0, -20), "get ahead of the victims");

	samplers_prepare();
	start_workers();
	for (long done = 1; done <= loads; done++)
		stay_loaded(done % 2, atol(argv[4]) * done / loads, atol(argv[5]) * done / loads,
			    atol(argv[6]) * done / loads);
	stop_workers();
	print_totals(loads);
	return 0;
}
