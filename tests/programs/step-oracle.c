// SPDX-License-Identifier: GPL-2.0-only
/*
 * Single-steps a program from its first breakpoint to its second, keeps its true stack from the
 * calls that it executes, and compares that with perf's user callchain at each stop. Prints the
 * totals as JSON, and the harmful stacks on stderr; with $SHOW_MISSES set, all wrong ones. With
 * $SHOW_STACKS set, stderr gets every stack.
 */
#include <dirent.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stepper.h"
#include "support.h"

#define OTHER_STACK (1 << 20)

static uint64_t own_start, own_end;
static struct { long steps, exact, exact_by_fp; } own, library;
/* The steps in own code that a library has called back. */
static long callback_steps, callback_exact;
static long false_frames, spoiled;
/*
 * A throw overwrites the saved registers and its return address with the catcher's, and only later
 * jumps there. These count the steps since the last exact one, and those before such a jump.
 */
static struct { long misses, false_frames; } recent, landing;

static void find_own_text(const char *program)
{
	char line[512], path[32];
	uint64_t start, end;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", child);
	maps = fopen(path, "r");
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, program) ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) != 2)
			continue;
		own_start = own_start ?: start;
		own_end = end;
	}
}

/* What the kernel alone gives. */
static struct stack frame_pointer_stack(const struct cpu *regs, int limit)
{
	struct stack stack = { 1, { regs->ip } };
	uint64_t fp = regs->fp;

	for (uint64_t caller; stack.count < limit && peek(fp + word, &caller) && peek(fp, &fp);)
		stack.frames[stack.count++] = unsigned_address(caller);
	return stack;
}

static bool is_own(uint64_t address)
{
	return address >= own_start && address < own_end;
}

/* Frames from before the first breakpoint are not known, and are not judged. */
static void judge(const struct cpu *regs, const struct stack *seen)
{
	typeof(own) *tally = is_own(regs->ip) ? &own : &library;
	struct stack truth = true_stack(regs->ip), stock;
	bool invented = false, called_back = false;

	for (int i = 0; i < depth; i++)
		called_back |= tally == &own && !is_own(calls[i].address);
	callback_steps += called_back;
	stock = frame_pointer_stack(regs, truth.count);
	tally->steps++;
	tally->exact_by_fp += starts_with(&stock, &truth);
	if (starts_with(seen, &truth)) {
		tally->exact++;
		recent.misses = recent.false_frames = 0;
		callback_exact += called_back;
		return;
	}

	stock = frame_pointer_stack(regs, seen->count + truth.count < MAX_FRAMES ?
					  seen->count + truth.count : MAX_FRAMES);
	for (int i = 0, in_truth = 0, in_stock = 0;
	     i < seen->count && seen->frames[i] != calls[0].address; i++)
		invented |= !comes_next(&truth, &in_truth, seen->frames[i]) &&
			    !comes_next(&stock, &in_stock, seen->frames[i]);
	recent.misses++;
	recent.false_frames += invented;
	false_frames += invented;
	spoiled += starts_with(&stock, &truth);
	if (invented || starts_with(&stock, &truth) || getenv("SHOW_MISSES")) {
		fprintf(stderr, "%s",
			invented ? "false" : starts_with(&stock, &truth) ? "spoiled" : "miss");
		show("seen", seen, truth.count);
		show("true", &truth, truth.count);
		fputc('\n', stderr);
	}
}

/* So that a runtime's monitor does not preempt the thread that is being stepped. */
static void stop_other_threads(void)
{
	struct dirent *entry;
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", child);
	for (threads = opendir(path); (entry = readdir(threads));) {
		pid_t thread = atoi(entry->d_name);

		if (thread && thread != child)
			ptrace(PTRACE_ATTACH, thread, 0, 0);
	}
}

int main(int argc, char **argv)
{
	struct cpu before, after;
	uint64_t first_sp;
	long steps = 0;

	if (argc != 2)
		errx(2, "usage: step-oracle PROGRAM");
	setvbuf(stderr, NULL, _IOFBF, 0);
	start_child(argv + 1);
	while (resume(PTRACE_CONT, &before))
		;
	find_own_text(argv[1]);
	stop_other_threads();
	open_ring();
	first_sp = before.sp;

	for (; resume(PTRACE_SINGLESTEP, &after); before = after) {
		struct stack seen = sampled_stack();
		const int old_depth = depth;

		/* The first sample asks for them. No call is known yet, so it is not judged. */
		if (!steps++)
			await_pending_tables();
		if (getenv("SHOW_STACKS")) {
			show("stack", &seen, MAX_FRAMES);
			fputc('\n', stderr);
		}
		/* Go's runtime visits a stack of its own, whose earlier calls are not known. */
		if (llabs((long long)(after.sp - first_sp)) > OTHER_STACK)
			continue;
		follow_calls(&before, &after);
		if (depth < old_depth && after.ip != calls[depth].address) {
			landing.misses += recent.misses;
			landing.false_frames += recent.false_frames;
			recent.misses = recent.false_frames = 0;
		}
		if (depth)
			judge(&after, &seen);
	}
	printf("{\"own\": [%ld, %ld], \"library\": [%ld, %ld], \"false\": %ld, \"spoiled\": %ld, ",
	       own.exact, own.steps, library.exact, library.steps, false_frames, spoiled);
	printf("\"landing\": [%ld, %ld], ", landing.misses, landing.false_frames);
	printf("\"called_back\": [%ld, %ld], ", callback_exact, callback_steps);
	printf("\"stock\": {\"own\": [%ld, %ld], \"library\": [%ld, %ld]}}\n",
	       own.exact_by_fp, own.steps, library.exact_by_fp, library.steps);
	return 0;
}
