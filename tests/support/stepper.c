// SPDX-License-Identifier: GPL-2.0-only
/* Steps a child, and keeps its true stack from the calls that it executes. */
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stepper.h"

#define RING_SIZE (16 * 4096)
#define USER32_CS 0x23

struct call calls[MAX_CALLS];
int depth, word;
pid_t child;
static struct perf_event_mmap_page *ring;

void start_child(char **command)
{
	child = fork();
	if (!child) {
		personality(ADDR_NO_RANDOMIZE);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(*command, command);
		err(1, "%s", *command);
	}
	waitpid(child, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL);
}

bool peek(uint64_t address, uint64_t *value)
{
	bool read = !syscall(SYS_ptrace, PTRACE_PEEKDATA, child, (uintptr_t)address, value);

	*value = word == 4 ? (uint32_t)*value : *value;
	return read;
}

void note_call(uint64_t slot, uint64_t address)
{
	if (depth == MAX_CALLS)
		errx(1, "the program's stack is too deep");
	calls[depth].slot = slot;
	calls[depth++].address = address;
}

#ifdef __aarch64__

bool read_cpu(struct cpu *cpu, const siginfo_t *signal)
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

uint64_t unsigned_address(uint64_t address)
{
	return address & ((1ULL << 48) - 1);
}

/* Here a call's slot is the sp that it leaves alone. */
void follow_calls(const struct cpu *before, const struct cpu *after)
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

bool read_cpu(struct cpu *cpu, const siginfo_t *signal)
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

uint64_t unsigned_address(uint64_t address)
{
	return address;
}

void follow_calls(const struct cpu *before, const struct cpu *after)
{
	uint64_t pushed;

	while (depth && calls[depth - 1].slot < after->sp)
		depth--;
	if (after->sp == before->sp - word && peek(after->sp, &pushed) &&
	    pushed - before->ip - 2 <= 8 && pushed != after->ip)
		note_call(after->sp, pushed);
}

#endif

bool resume(int request, struct cpu *cpu)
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

void open_ring(void)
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
struct stack sampled_stack(void)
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

bool starts_with(const struct stack *stack, const struct stack *top)
{
	return stack->count >= top->count &&
	       !memcmp(stack->frames, top->frames, top->count * sizeof(*top->frames));
}

bool comes_next(const struct stack *stack, int *from, uint64_t address)
{
	for (int i = *from; i < stack->count; i++) {
		if (stack->frames[i] == address) {
			*from = i + 1;
			return true;
		}
	}
	return false;
}

void show(const char *label, const struct stack *stack, int count)
{
	fprintf(stderr, " %s", label);
	for (int i = 0; i < stack->count && i < count; i++)
		fprintf(stderr, " %" PRIx64, stack->frames[i]);
}

struct stack true_stack(uint64_t ip)
{
	struct stack truth = { 1, { ip } };

	for (int i = depth; i-- && truth.count < MAX_FRAMES;)
		truth.frames[truth.count++] = calls[i].address;
	return truth;
}
