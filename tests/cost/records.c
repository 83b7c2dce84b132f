// SPDX-License-Identifier: GPL-2.0-only
/* Forged chains of frame records that no fast path can take. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "cost.h"

#define PAGE 4096L
#define FAR (16L << 20)
/* pop %rbp; ret */
#define EPILOGUE "\x5d\xc3"
#define USER_CS 0x33
/* UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS */
#define CONTEXT_FLAGS 6

struct record {
	void *next, *return_address;
};

static struct record *first;

static unsigned char *map_data(size_t size, int protection)
{
	void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
			   -1, 0);

	require(start == MAP_FAILED ? -1 : 0, "map a stack");
	return start;
}

static void *plain_function(void)
{
	return memcpy(after_call(map_code(PAGE)), EPILOGUE, sizeof(EPILOGUE) - 1);
}

/* The last record that is read leads to a page that faults. */
static void forge_chain(long stride, unsigned char *code, long code_stride)
{
	size_t size = MAX_FRAMES * labs(stride) + PAGE;
	unsigned char *at = map_data(size, PROT_READ | PROT_WRITE) + (stride < 0 ? size - PAGE : 0);
	void *hole = map_data(PAGE, PROT_NONE);

	first = (void *)at;
	for (int left = MAX_FRAMES - 2; left; left--, at += stride, code += code_stride)
		*(struct record *)at = (struct record){ left > 1 ? at + stride : hole, code };
}

void forge_records(int stride)
{
	forge_chain(stride, plain_function(), 0);
}

void forge_far_records(int direction)
{
	forge_records(direction * FAR);
}

void forge_unreadable_callers(int stride)
{
	forge_chain(stride, map_data(MAX_FRAMES * PAGE, PROT_NONE) + PAGE / 2, PAGE);
}

static void ignore(int signal)
{
}

/* Each handler has interrupted another one, in a plain function or in a tangle. */
void forge_nested_signals(int tangled)
{
	static struct {
		struct record record;
		ucontext_t context;
	} frames[MAX_FRAMES];
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_SIGINFO };
	void *interrupted = tangled ? put_tangle(after_call(map_code(PAGE)), true, NULL) :
				      plain_function();

	/* The last signal, in case the actions are searched in order. */
	require(sigaction(SIGRTMAX, &action, NULL), "set a handler");
	require(sigaction(SIGRTMAX, NULL, &action), "find the restorer");
	for (int i = 0; i < MAX_FRAMES; i++) {
		greg_t *registers = frames[i].context.uc_mcontext.gregs;
		void *next = &frames[(i + 1) % MAX_FRAMES];

		frames[i].record = (struct record){ next, action.sa_restorer };
		frames[i].context.uc_flags = CONTEXT_FLAGS;
		registers[REG_CSGSFS] = USER_CS;
		registers[REG_RIP] = (greg_t)interrupted;
		registers[REG_RSP] = (greg_t)next;
		registers[REG_RBP] = (greg_t)next;
	}
	first = &frames[0].record;
}

uint64_t on_records(int size)
{
	return on_forged_stack(&first->return_address, first);
}
