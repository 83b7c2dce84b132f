/* SPDX-License-Identifier: GPL-2.0-only */
/* What the single-step oracles share: one traced child, its calls, and perf's view of it. */
#ifndef STEPPER_H
#define STEPPER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>

#define MAX_FRAMES 127
#define MAX_CALLS 1024

struct stack {
	int count;
	uint64_t frames[MAX_FRAMES];
};

struct cpu {
	uint64_t ip, sp, fp;
};

struct call {
	uint64_t slot, address;
};

/* The pending ones, oldest first. */
extern struct call calls[MAX_CALLS];
extern int depth, word;
extern pid_t child;

void start_child(char **command);
/* Returns false at a breakpoint. Other signals are dropped. */
bool resume(int request, struct cpu *cpu);
/* Returns whether the program stands at a breakpoint, and moves it past that. */
bool read_cpu(struct cpu *cpu, const siginfo_t *signal);
bool peek(uint64_t address, uint64_t *value);
uint64_t unsigned_address(uint64_t address);

void note_call(uint64_t slot, uint64_t address);
void follow_calls(const struct cpu *before, const struct cpu *after);
struct stack true_stack(uint64_t ip);

void open_ring(void);
struct stack sampled_stack(void);

bool starts_with(const struct stack *stack, const struct stack *top);
/* Whether @address stands at index @from or later. If so, moves @from past it. */
bool comes_next(const struct stack *stack, int *from, uint64_t address);
void show(const char *label, const struct stack *stack, int count);

#endif
