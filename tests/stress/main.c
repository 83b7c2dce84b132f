// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loads and unloads the module while the workers sample, toggle and misbehave. Each load lasts for
 * its share of the toggles and of the stacks. Prints as JSON what happened while it was loaded.
 *
 * With --parallel the CPUs truly run at once, and an emulated kernel then dies if it patches its
 * text. So the second CPU is on line only while the module is loaded, and the workers that make the
 * kernel patch are left out.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stress.h"

#define MODULE_EVENT "/sys/kernel/tracing/events/callchain_fix/user_stack/"
#define UNDISTURBED_STACKS 200
#define USAGE "usage: stress [--parallel] SEED SLOWNESS LOADS TOGGLES STACKS OF_EACH_SOURCE FIXUP..."
#define TABLE_SECONDS 120
#define MAX_FIXUPS 32
#define RACING_TOGGLES 2

static const char *const source_names[] = { "timer", "nmi", "tracepoint", "bpf" };
static const char *const counter_names[] = { "stacks", "compared", "mismatched" };

static struct table_counter {
	const char *file;
	/* A run goes on until this has counted. */
	bool awaited;
	long total;
} table_counters[] = {
	{ "refused/file_system" }, { "made", true }, { "evicted", true }, { "lock_busy" },
	{ "refused/no_unwind_data" }, { "refused/malformed", true }, { "refused/too_large" },
	{ "refused/no_memory" }, { "refused/unreadable" }, { "refused/writable", true },
};

#define for_each_table_counter(counter) \
	for (struct table_counter *counter = table_counters; \
	     counter < table_counters + ARRAY_SIZE(table_counters); counter++)

struct shared *shared;
char **fixups;
int fixup_count, slowness;

static bool parallel, has_fuse;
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

static void abuse_files(int on_fuse)
{
	char seed[16], factor[16];

	snprintf(seed, sizeof(seed), "%ld", random());
	snprintf(factor, sizeof(factor), "%d", slowness);
	if (on_fuse && !has_fuse)
		pause();
	/* It is always busy, and would starve RCU's threads and the module's worker. */
	setpriority(PRIO_PROCESS, 0, 0);
	require(execl(BIN "abuse-files", "abuse-files", seed, factor, on_fuse ? "fuse" : "files",
		      NULL), "run abuse-files");
}

/* Two of each sampler, so that one goes on while the other opens its events. */
static struct { void (*work)(int argument); int argument; pid_t pid; } workers[] = {
	{ sample, SOURCE_TIMER }, { sample, SOURCE_NMI }, { sample, SOURCE_TRACEPOINT },
	{ sample, SOURCE_TIMER }, { sample, SOURCE_NMI }, { sample, SOURCE_TRACEPOINT },
	{ abuse_files, false }, { abuse_files, false }, { abuse_files, true }, { squeeze_tables },
	/* These make the kernel patch its text. */
	{ sample, SOURCE_BPF }, { sample, SOURCE_BPF },
	{ toggle_fixups }, { toggle_fixups }, { toggle_fixups },
	{ replug_cpu }, { reload_other_code }, { misbehave, 64 }, { misbehave, 32 },
};

static void start_workers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		if (parallel && workers[i].work == sample && workers[i].argument == SOURCE_BPF)
			break;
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
	for (size_t i = 0; i < ARRAY_SIZE(workers) && workers[i].pid; i++)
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

/* Something that must happen in every run, and has not yet. */
static const char *missing_event(void)
{
	for_each_table_counter(counter)
		if (counter->awaited && !counter->total &&
		    !read_counter("unwind_tables", counter->file))
			return counter->file;
	if (has_fuse && !shared->fuse_stalls)
		return "fuse_stalls";
	if (!shared->forged_stacks)
		return "forged_stacks";
	return !shared->unmounts ? "unmounts" : !shared->dlopens ? "dlopens" :
	       !shared->rewrites ? "rewrites" : NULL;
}

static void await_tables(void)
{
	const time_t deadline = time(NULL) + TABLE_SECONDS * slowness;

	/* A stack of one or two frames may hold no user's frame to look up. */
	if (read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack") <= 2)
		return;
	write_text(PARAMETERS "unwind_tables", "1");
	for (const char *missing; (missing = missing_event()); watch_workers())
		if (time(NULL) > deadline)
			errx(1, "%s is still 0 after %d seconds", missing,
			     TABLE_SECONDS * slowness);
}

/* The goals are totals since the start. */
static void stay_loaded(bool dry_run, bool last, long toggles, long stacks, long stacks_of_each)
{
	long before[SOURCE_COUNT];

	load_module("callchain_fix", dry_run ? "dry_run=1" : "frameless=0");
	/* It stays on: the kernel must switch it off at the unload. */
	if (random() % 2 && !write_text(MODULE_EVENT "enable", "1"))
		errx(1, "the module has no trace event");
	if (parallel)
		shared->hotplugs += write_text(CPU_ONLINE, "1");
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
	for (int i = 0; i < (parallel ? SOURCE_BPF : SOURCE_COUNT); i++)
		while (from_source[i] + shared->stacks[i] - before[i] < stacks_of_each)
			watch_workers();
	if (last)
		await_tables();
	if (parallel)
		write_text(CPU_ONLINE, "0");

	/* No comparison may come after the counters are read. */
	write_text(PARAMETERS "dry_run", "0");
	for (int i = 0; i < SOURCE_COUNT; i++)
		from_source[i] += shared->stacks[i] - before[i];
	for (int i = 0; i < fixup_count; i++)
		repaired[i] += read_counter(fixups[i], "repaired");
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		counted[i] += read_counter(".", counter_names[i]);
	for_each_table_counter(counter)
		counter->total += read_counter("unwind_tables", counter->file);

	shared->toggles_wanted = parallel ? 0 : shared->toggles + RACING_TOGGLES;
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
	for_each_table_counter(counter)
		printf("\"%s\": %ld, ", counter->file, counter->total);
	printf("\"forged_files\": %ld, \"forged_stacks\": %ld, \"rewrites\": %ld, ",
	       shared->forged_files, shared->forged_stacks, shared->rewrites);
	printf("\"dlopens\": %ld, \"unmounts\": %ld, \"fuse_stalls\": %ld, \"cache_drops\": %ld, ",
	       shared->dlopens, shared->unmounts, shared->fuse_stalls, shared->cache_drops);
	printf("\"other_loads\": %ld}\n", shared->other_loads);
}

int main(int argc, char **argv)
{
	long loads;

	parallel = argc > 1 && !strcmp(argv[1], "--parallel");
	argc -= parallel;
	argv += parallel;
	if (argc < 8 || argc > 7 + MAX_FIXUPS)
		errx(2, USAGE);
	srandom(atol(argv[1]));
	slowness = atoi(argv[2]);
	loads = atol(argv[3]);
	fixups = argv + 7;
	fixup_count = argc - 7;
	shared = map_counters(O_CREAT | O_TRUNC);
	mkdir(MOUNT_POINT, 0755);
	has_fuse = !access("/sys/fs/fuse", F_OK);
	table_counters[0].awaited = has_fuse;
	require(setpriority(PRIO_PROCESS, 0, -20), "get ahead of the victims");

	samplers_prepare();
	if (parallel)
		samplers_hold_events();
	start_workers();
	for (long done = 1; done <= loads; done++)
		stay_loaded(done % 2, done == loads, atol(argv[4]) * done / loads,
			    atol(argv[5]) * done / loads, atol(argv[6]) * done / loads);
	stop_workers();
	print_totals(loads);
	return 0;
}
