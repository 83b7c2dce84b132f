// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two coroutines take turns, by makecontext() or, with BOOST defined, by Boost.Context's own
 * switch. Without an argument that lies between two breakpoints; with one, it is the rounds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "stop.h"

#define COUNT 2
#define STACK_SIZE (64 << 10)
#define apart __attribute__((noipa))

static volatile unsigned long total;
static long rounds = 3, terms = 2;
static int current;

static void begin(void);

#ifdef BOOST
struct transfer {
	void *context, *data;
};

void *make_fcontext(void *top, size_t size, void (*function)(struct transfer));
struct transfer jump_fcontext(void *to, void *data);

static void *scheduler, *contexts[COUNT];

static apart void enter(struct transfer from)
{
	scheduler = from.context;
	begin();
	jump_fcontext(scheduler, NULL);
}

static apart void create(int index, char *stack)
{
	contexts[index] = make_fcontext(stack + STACK_SIZE, STACK_SIZE, enter);
}

static apart void resume(void)
{
	contexts[current] = jump_fcontext(contexts[current], NULL).context;
}

static apart void give_way(void)
{
	scheduler = jump_fcontext(scheduler, NULL).context;
}
#else
static ucontext_t scheduler, contexts[COUNT];

static apart void enter(void)
{
	begin();
}

static apart void create(int index, char *stack)
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	contexts[index].uc_link = &scheduler;
	makecontext(&contexts[index], enter, 0);
}

static apart void resume(void)
{
	/* Its frame keeps old return addresses, where a switch's unwind data looks for one. */
	volatile char unused[56];

	unused[sizeof(unused) - 1] = 0;
	swapcontext(&scheduler, &contexts[current]);
	total += unused[sizeof(unused) - 1];
}

static apart void give_way(void)
{
	swapcontext(&contexts[current], &scheduler);
}
#endif

static apart void add(long term)
{
	total += term;
}

static apart void work(void)
{
	for (long term = 0; term < terms; term++)
		add(term);
}

static apart void begin(void)
{
	for (long round = 1; round < rounds; round++) {
		work();
		give_way();
	}
}

static apart void schedule(void)
{
	/* One stack lies within another, where a stale frame pointer looks like a caller's. */
	char inner[STACK_SIZE];

	create(0, inner);
	create(1, malloc(STACK_SIZE));
	if (terms == 2)
		STOP();
	for (long round = 0; round < rounds; round++) {
		for (current = 0; current < COUNT; current++) {
			work();
			resume();
		}
	}
	if (terms == 2)
		STOP();
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		rounds = atol(argv[1]);
		terms = 100;
		puts("ready");
		fflush(stdout);
	}
	schedule();
	return 0;
}
