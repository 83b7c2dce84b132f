/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * True kernel stacks, from a hardware breakpoint. At a function's first instruction its return
 * address is at sp or in x30, and in the body of compiled code the kernel's own stack is exact.
 * Each function here runs the trigger, which must take the same path every time.
 */
#ifndef ORACLE_H
#define ORACLE_H

#include "observer.h"

void oracle_use(void (*trigger)(void));

/* Returns false if the trigger does not execute an instruction at @address. */
bool sight_at(uint64_t address, struct sighting *sighting);
uint64_t return_address_of(struct symbol function);
/* Allows for the one call on the trigger's path that is not the same every time. */
struct stack as_truth(struct stack stack);
/* The stack below @function, which compiled code must have called. False if it is not whole. */
bool find_callers(struct symbol function, struct stack *callers);
/* The same, but a failure skips the case. */
struct stack callers_of(struct symbol function);

uint64_t kernel_word(uint64_t address);

/* Moves @at, which starts as 0, to the next instruction of @code that runs. */
bool sight_next(struct symbol code, uint64_t *at, struct sighting *sighting);
/*
 * Judges the stack at each executed instruction of @code, in NMI context. A stack holds that
 * instruction and then @callers.
 */
void judge_each_instruction(struct symbol code, struct stack callers);
/* Judges a stack taken while a probe's handler runs: its own frames, and then @callers. */
void judge_in_handler(const char *handler, struct stack callers);

#endif
