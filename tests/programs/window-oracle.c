// SPDX-License-Identifier: GPL-2.0-only
/*
 * Judges whole user stacks of an unchanged x86-64 program. After every STRIDE-th system call, libdw
 * reads the pending calls from .eh_frame, and the next STEPS instructions are stepped. Prints the
 * totals as JSON, and the harmful stacks on stderr; with $SHOW_MISSES set, all wrong ones.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stepper.h"

#define USAGE "usage: window-oracle STRIDE STEPS PROGRAM [ARGUMENT...]"
#define DWARF_SP 7

/*
 * A stack that is cut ends early. One with a gap has only true frames, but not the first ones. One
 * with a loss lacks a true frame that the frame pointers lead to.
 */
enum verdict { EXACT, CUT, GAP, LOSS, FALSE_FRAME, VERDICTS };

static const char *const names[] = { "exact", "cut", "gap", "loss", "false" };
static long totals[VERDICTS];
static int status;
static Dwfl *dwfl;

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word sum, char **path)
{
	return -1;
}

static int note_frame(Dwfl_Frame *frame, void *count)
{
	Dwarf_Word ip, sp;

	if (!dwfl_frame_pc(frame, &ip, NULL) || dwfl_frame_reg(frame, DWARF_SP, &sp))
		return DWARF_CB_ABORT;
	if ((*(int *)count)++)
		note_call(sp - word, ip);
	return DWARF_CB_OK;
}

static void read_pending_calls(void)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, no_debug_file };

	dwfl = dwfl ?: dwfl_begin(&callbacks);
	dwfl_report_begin(dwfl);
	if (dwfl_linux_proc_report(dwfl, child) || dwfl_report_end(dwfl, NULL, NULL) ||
	    (dwfl_pid(dwfl) != child && dwfl_linux_proc_attach(dwfl, child, true)))
		errx(1, "cannot read the program's files: %s", dwfl_errmsg(-1));
	depth = 0;
	/* An early end would show as false frames, so it needs no check here. */
	dwfl_getthread_frames(dwfl, child, note_frame, &(int){ 0 });
	for (int low = 0, high = depth - 1; low < high; low++, high--) {
		struct call newer = calls[low];

		calls[low] = calls[high];
		calls[high] = newer;
	}
}

static bool has_loss(const struct stack *seen, const struct stack *truth, uint64_t fp)
{
	int in_truth = 1, in_seen = 1;
	uint64_t caller;

	for (int i = 1; i < truth->count && peek(fp + word, &caller) && peek(fp, &fp); i++)
		if (comes_next(truth, &in_truth, caller) && !comes_next(seen, &in_seen, caller))
			return true;
	return false;
}

static void judge(const struct stack *seen, const struct stack *truth, uint64_t fp)
{
	enum verdict verdict = seen->count == truth->count ? EXACT : CUT;

	if (!starts_with(truth, seen))
		verdict = GAP;
	if (verdict != EXACT && has_loss(seen, truth, fp))
		verdict = LOSS;
	for (int i = 0, in_truth = 0; i < seen->count; i++)
		if (!comes_next(truth, &in_truth, seen->frames[i]))
			verdict = FALSE_FRAME;
	totals[verdict]++;
	if (verdict == EXACT || (verdict == CUT && !getenv("SHOW_MISSES")))
		return;
	fputs(names[verdict], stderr);
	show("seen", seen, MAX_FRAMES);
	show("true", truth, seen->count + 1);
	fputc('\n', stderr);
}

/* Returns false if a signal or the program's end has come first. */
static bool go_on(int request, struct cpu *cpu)
{
	long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

	if (ptrace(request, child, 0, signal) || waitpid(child, &status, 0) < 0)
		err(1, "cannot run the program");
	read_cpu(cpu, &(siginfo_t){});
	return WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
}

static void step_through(struct cpu before, int steps)
{
	struct cpu after;

	read_pending_calls();
	for (; steps-- && go_on(PTRACE_SINGLESTEP, &after); before = after) {
		struct stack seen = sampled_stack(), truth;

		follow_calls(&before, &after);
		truth = true_stack(after.ip);
		judge(&seen, &truth, after.fp);
	}
}

int main(int argc, char **argv)
{
	FILE *report = fdopen(dup(STDOUT_FILENO), "w");
	struct cpu cpu;
	long stops = 0;

	if (argc < 4 || atoi(argv[1]) < 1)
		errx(2, USAGE);
	setvbuf(stderr, NULL, _IOFBF, 0);
	freopen("/dev/null", "w", stdout);
	start_child(argv + 3);
	open_ring();
	for (status = W_STOPCODE(SIGTRAP); WIFSTOPPED(status); sampled_stack())
		/* A system call stops it twice. */
		if (go_on(PTRACE_SYSCALL, &cpu) && ++stops % (2 * atoi(argv[1])) == 0)
			step_through(cpu, atoi(argv[2]));
	if (status)
		errx(1, "the program has ended with status %#x", status);
	for (int i = 0; i < VERDICTS; i++)
		fprintf(report, "%s\"%s\": %ld", i ? ", " : "{", names[i], totals[i]);
	fputs("}\n", report);
	return 0;
}
