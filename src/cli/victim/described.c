// SPDX-License-Identifier: GPL-2.0-only
/*
 * The victim with unwind data, and with functions that only this data can unwind: they keep no
 * frame record, and take the size of their frames from memory, which no scan of code follows.
 */
#include "victim.c"

#define HIDDEN 48
long hidden_size = HIDDEN;

/* A page under a uprobe tells its file only to a walk that may lock, so these have their own. */
asm(".text\n.p2align 12");
#ifdef __aarch64__
#include "described_arm64.h"
#else
#include "described_x86.h"
#endif

HIDING("hiding_inner", "inner");
HIDING("hiding_outer", "hiding_inner");
HIDING("hiding_raiser", "raising");
asm(".p2align 12");

FUNCTION("before_hiding", "nop\n" JUMP " hiding_outer\n");

void hiding_inner(void);
void hiding_outer(void);
void hiding_raiser(void);
void before_hiding(void);
void cfa_on_stack(void);
void cfa_in_register(void);

/* If a sample may not lock, as with PREEMPT_RT, the module finds only the files of live tasks. */
void linger(void)
{
	static const struct { long seconds, nanoseconds; } moment = { 0, 20000000 };

	system_call(__NR_nanosleep, (long)&moment, 0);
}

void hidden_chain(void)
{
	hiding_outer();
	linger();
}

void hidden_on_stack(void)
{
	cfa_on_stack();
	linger();
}

void hidden_in_register(void)
{
	cfa_in_register();
	linger();
}

void hidden_signal(void)
{
	handle(SIGUSR1, hiding_inner, 0);
	hiding_raiser();
	linger();
}

void hidden_tail_call(void)
{
	before_hiding();
	linger();
}
