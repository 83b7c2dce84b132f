// SPDX-License-Identifier: GPL-2.0-only
/*
 * Single-steps a program from its first breakpoint to its second, keeps its true stack from the
 * calls that it executes, and compares that with perf's user callchain at each stop. Prints the
 * totals as JSON, and the harmful stacks on stderr; with $SHOW_MISSES set, all wrong ones. With
 * $SHOW_STACKS set, stderr gets every stack.
 */
#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FRAMES 127
#define RING_SIZE (16 * 4096)
#define OTHER_STACK (1 << 20)
#define USER32_CS 0x23

struct stack {
	int count;
	uint64_t frames[MAX_FRAMES];
};

struct cpu {
	uint64_t ip, sp, fp;
};

static struct { uint64_t slot, address; } calls[MAX_FRAMES - 1];
static int depth, word;
static pid_t child;
static struct perf_event_mmap_page *ring;
static uint64_t own_start, own_end;
static struct { long steps, exact, exact_by_fp; } own, library;
/* The steps in own code that a library has called back. */
static long callback_steps, callback_exact;
static long false_frames, spoiled;

static bool peek(uint64_t address, uint64_t *value)
{
	bool read = !syscall(SYS_ptrace, PTRACE_PEEKDATA, child, (uintptr_t)address, value);

	*value = word == 4 ? (uint32_t)*value : *value;
	return read;
}

static void note_call(uint64_t slot, uint64_t address)
{
	if (depth == MAX_FRAMES - 1)
		errx(1, "the program's stack is too deep");
	calls[depth].slot = slot;
	calls[depth++].address = address;
}

#ifdef __aarch64__

/* Returns whether the program stands at a breakpoint, and moves it past that. */
static bool read_cpu(struct cpu *cpu, const siginfo_t *signal)
{
	struct user_regs_struct regs;
	struct iovec vector = { &regs, sizeof(regs) };

	ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector);
	if (signal->si_code == TRAP_BRKPT) {
		regs.pc += sizeof(uint32_t);
		ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &vector);
	}
	word = 8;
	*cpu = (struct cpu){ regs.pc, regs.sp, regs.regs[29] };
	return signal->si_code == TRAP_BRKPT;
}

static uint64_t unsigned_address(uint64_t address)
{
	return address & ((1ULL << 48) - 1);
}

/* Here a call's slot is the sp that it leaves alone. */
static void follow_calls(const struct cpu *before, const struct cpu *after)
{
	bool calling, returning;
	uint64_t code;

	/* A system call is reported twice. */
	if (before->ip == after->ip || !peek(before->ip, &code))
		return;
	calling = (code & 0xfc000000) == 0x94000000 || (code & 0xfffffc1f) == 0xd63f0000;
	returning = (code & 0xfffff000) == 0xd65f0000 || (uint32_t)code == 0xd61f03c0;
	while (depth && calls[depth - 1].slot < after->sp + returning)
		depth--;
	if (calling)
		note_call(after->sp, before->ip + sizeof(uint32_t));
}

#else

static bool read_cpu(struct cpu *cpu, const siginfo_t *signal)
{
	struct user_regs_struct regs;

	ptrace(PTRACE_GETREGS, child, 0, &regs);
#ifdef __x86_64__
	word = regs.cs == USER32_CS ? 4 : 8;
	*cpu = (struct cpu){ regs.rip, regs.rsp, regs.rbp };
#else
	word = 4;
	*cpu = (struct cpu){ (uint32_t)regs.eip, (uint32_t)regs.esp, (uint32_t)regs.ebp };
#endif
	return signal->si_code == SI_KERNEL;
}

static uint64_t unsigned_address(uint64_t address)
{
	return address;
}

static void follow_calls(const struct cpu *before, const struct cpu *after)
{
	uint64_t pushed;

	while (depth && calls[depth - 1].slot < after->sp)
		depth--;
	if (after->sp == before->sp - word && peek(after->sp, &pushed) &&
	    pushed - before->ip - 2 <= 8 && pushed != after->ip)
		note_call(after->sp, pushed);
}

#endif

/* Returns false at a breakpoint. Other signals are dropped. */
static bool resume(int request, struct cpu *cpu)
{
	siginfo_t signal = {};
	int status;

	while (signal.si_signo != SIGTRAP) {
		if (ptrace(request, child, 0, 0) || waitpid(child, &status, 0) < 0 ||
		    ptrace(PTRACE_GETSIGINFO, child, 0, &signal))
			err(1, "cannot run the program");
	}
	return !read_cpu(cpu, &signal);
}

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

static void open_ring(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr),
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES, .sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN, .exclude_callchain_kernel = 1,
	};
	int event = syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);

	ring = mmap(NULL, 4096 + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (ring == MAP_FAILED)
		err(1, "cannot sample the program");
}

static uint64_t ring_word(uint64_t offset)
{
	return *(uint64_t *)((char *)ring + 4096 + offset % RING_SIZE);
}

/* The last sample is that of the stop. After its header come a count and the user marker. */
static struct stack sampled_stack(void)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), at;
	struct stack stack = {};

	for (at = ring->data_tail; at != head; at += ring_word(at) >> 48) {
		if ((uint32_t)ring_word(at) != PERF_RECORD_SAMPLE)
			continue;
		stack.count = ring_word(at + 8) - 1;
		for (int i = 0; i < stack.count; i++)
			stack.frames[i] = ring_word(at + 24 + 8 * i);
	}
	ring->data_tail = head;
	return stack;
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

static bool starts_with(const struct stack *stack, const struct stack *top)
{
	return stack->count >= top->count &&
	       !memcmp(stack->frames, top->frames, top->count * sizeof(*top->frames));
}

static bool holds(const struct stack *stack, uint64_t address)
{
	for (int i = 0; i < stack->count; i++)
		if (stack->frames[i] == address)
			return true;
	return false;
}

static void show(const char *label, const struct stack *stack, int count)
{
	fprintf(stderr, " %s", label);
	for (int i = 0; i < stack->count && i < count; i++)
		fprintf(stderr, " %" PRIx64, stack->frames[i]);
}

static bool is_own(uint64_t address)
{
	return address >= own_start && address < own_end;
}

/* Frames from before the first breakpoint are not known, and are not judged. */
static void judge(const struct cpu *regs, const struct stack *seen)
{
	typeof(own) *tally = is_own(regs->ip) ? &own : &library;
	struct stack truth = { 1, { regs->ip } }, stock;
	bool invented = false, called_back = false;

	for (int i = depth; i--;) {
		truth.frames[truth.count++] = calls[i].address;
		called_back |= tally == &own && !is_own(calls[i].address);
	}
	callback_steps += called_back;
	stock = frame_pointer_stack(regs, truth.count);
	tally->steps++;
	tally->exact_by_fp += starts_with(&stock, &truth);
	if (starts_with(seen, &truth)) {
		tally->exact++;
		callback_exact += called_back;
		return;
	}

	stock = frame_pointer_stack(regs, seen->count + truth.count < MAX_FRAMES ?
					  seen->count + truth.count : MAX_FRAMES);
	for (int i = 0; i < seen->count && seen->frames[i] != calls[0].address; i++)
		invented |= !holds(&truth, seen->frames[i]) && !holds(&stock, seen->frames[i]);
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
	int status;

	if (argc != 2)
		errx(2, "usage: step-oracle PROGRAM");
	setvbuf(stderr, NULL, _IOFBF, 0);
	child = fork();
	if (!child) {
		personality(ADDR_NO_RANDOMIZE);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	waitpid(child, &status, 0);
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL);
	while (resume(PTRACE_CONT, &before))
		;
	find_own_text(argv[1]);
	stop_other_threads();
	open_ring();
	first_sp = before.sp;

	for (; resume(PTRACE_SINGLESTEP, &after); before = after) {
		struct stack seen = sampled_stack();

		if (getenv("SHOW_STACKS")) {
			show("stack", &seen, MAX_FRAMES);
			fputc('\n', stderr);
		}
		/* Go's runtime visits a stack of its own, whose earlier calls are not known. */
		if (llabs((long long)(after.sp - first_sp)) > OTHER_STACK)
			continue;
		follow_calls(&before, &after);
		if (depth)
			judge(&after, &seen);
	}
	printf("{\"own\": [%ld, %ld], \"library\": [%ld, %ld], \"false\": %ld, \"spoiled\": %ld, ",
	       own.exact, own.steps, library.exact, library.steps, false_frames, spoiled);
	printf("\"called_back\": [%ld, %ld], ", callback_exact, callback_steps);
	printf("\"stock\": {\"own\": [%ld, %ld], \"library\": [%ld, %ld]}}\n",
	       own.exact_by_fp, own.steps, library.exact_by_fp, library.steps);
	return 0;
}
