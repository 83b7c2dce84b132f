// SPDX-License-Identifier: GPL-2.0-only
/* Stacks and code that are made to mislead a walk. The forged code is read, but never run. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "misbehave.h"

struct snippet {
	const char *bytes;
	size_t size;
};

#define SNIPPET(bytes) { bytes, sizeof(bytes) - 1 }

#ifdef __aarch64__
#include "hostile_arm64.h"
#else
#include "hostile_x86.h"
#endif

#define PAGE 4096
#define STACK_WORDS (2 * PAGE / sizeof(long))
#define DEEPEST_RECURSION 100000
#define METHOD_ALIGNMENT 16

/* Two pages each, before an unmapped one. The loop ends near the end of the first. */
static unsigned char *code, *forged_code;
static uintptr_t *stack, restorer;
static bool poses_as_jvm;

static void *map_pages(void *at, int count)
{
	void *pages = mmap(at, count * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : MAP_LOW), -1, 0);

	require(pages == MAP_FAILED ? -1 : 0, "map pages");
	return pages;
}

static void write_random_code(unsigned char *at, const unsigned char *end)
{
	bool only_noise = random() % 4 == 0;

	while (at < end) {
		const char *bytes = PICK(likely_instructions);

		if (!only_noise && random() % 8 && at + strlen(bytes) <= end)
			at = mempcpy(at, bytes, strlen(bytes));
		else
			for (int i = 0; i < INSTRUCTION_ALIGNMENT; i++)
				*at++ = random();
	}
}

static uintptr_t write_snippet(const struct snippet *snippet, int alignment)
{
	return (uintptr_t)memcpy(code + PAGE + (random() % (PAGE - snippet->size) & -alignment),
				 snippet->bytes, snippet->size);
}

static uintptr_t forged_return(void)
{
	unsigned char *after = code + PAGE + 8 + (random() % (PAGE - 8) & -INSTRUCTION_ALIGNMENT);

	if (poses_as_jvm && random() % 8 == 0)
		return write_snippet(&PICK(java_returns), INSTRUCTION_ALIGNMENT);
	after[-CALL_OPCODE_DISTANCE] = CALL_OPCODE;
	return (uintptr_t)after;
}

static uintptr_t in_stack(void)
{
	return (uintptr_t)&stack[random() % STACK_WORDS];
}

static uintptr_t forged_word(const uintptr_t *at)
{
	const uintptr_t words[] = {
		in_stack(), in_stack(), (uintptr_t)at, (uintptr_t)(at + 2), (uintptr_t)(at + 2),
		in_stack() + 1, (uintptr_t)(stack + STACK_WORDS) - random() % 32, 0, random(),
		(uintptr_t)0xffffffff81000000, (uintptr_t)0xffff888000100000,
		(uintptr_t)0x800000000000 - random() % 32, -1, trampoline, restorer, UC_FLAGS,
	};

	return random() % 4 ? PICK(words) : forged_return();
}

/* Its registers may lead back into it. */
static void forge_signal_frame(uintptr_t *slot)
{
	uintptr_t ip = random() % 2 ? restorer : forged_word(slot);
	uintptr_t sp = random() % 2 ? (uintptr_t)(slot + 1) : forged_word(slot);

	*slot = restorer;
	forge_context(slot, ip, sp);
}

/* The interpreter's frames lie above @frame, and the first word of each locates its monitors. */
static void forge_java(uintptr_t *frame)
{
	const int frame_words = 12;

	for (int count = random() % 32; count; count--)
		write_snippet(&PICK(java_prologues), METHOD_ALIGNMENT);
	for (int count = random() % 8; count; count--, frame += frame_words) {
		uintptr_t *record = frame + frame_words - 2;

		frame[1] = random() % 2 ? (uintptr_t)&frame[1] : -9;
		record[-2] = random() % 2 ? (uintptr_t)frame : forged_word(frame);
		record[-1] = random() % 4 ? (uintptr_t)(record + 2) : forged_word(record);
		record[0] = random() % 4 ? (uintptr_t)(record + frame_words) : forged_word(record);
		record[1] = write_snippet(&PICK(java_returns), INSTRUCTION_ALIGNMENT);
	}
}

static void note_restorer(int signal)
{
	restorer = (uintptr_t)__builtin_return_address(0);
}

static void *change_text(void *unused)
{
	for (;; sleep_up_to(10)) {
		munmap(code + PAGE, PAGE);
		get_sampled();
		map_pages(code + PAGE, 1);
		write_random_code(forged_code, forged_code + 64);
		mprotect(code + PAGE, PAGE, random() % 2 ? PROT_EXEC : PROT_READ);
	}
	return NULL;
}

static void postpone_doom(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

void forge_stack_and_code(void)
{
	struct sigaction action = { .sa_handler = note_restorer, .sa_flags = SA_SIGINFO };
	uintptr_t *frame, sp, fp, link;
	pthread_t thread;

	postpone_doom();
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	code = map_pages(NULL, 6);
	stack = (uintptr_t *)(code + 3 * PAGE);
	munmap(code + 2 * PAGE, PAGE);
	munmap(code + 5 * PAGE, PAGE);

	forged_code = code + PAGE - (random() % 32 & -INSTRUCTION_ALIGNMENT);
	write_random_code(forged_code, code + 2 * PAGE);
	poses_as_jvm = random() % 3 == 0;
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = forged_word(&stack[i]);
	frame = &stack[random() % (STACK_WORDS / 2 - CONTEXT_WORDS)];
	if (poses_as_jvm)
		forge_java(frame + 2);
	else if (random() % 2)
		forge_signal_frame(frame + 1);
	sp = random() % 8 ? (uintptr_t)frame : forged_word(frame);
	fp = random() % 2 ? (uintptr_t)frame : forged_word(frame);
	link = forged_word(frame);

	if (random() % 4 == 0)
		pthread_create(&thread, NULL, change_text, NULL);
	doom();
	enter_loop(forged_code, sp, fp, link);
}

static __attribute__((noipa)) void recurse(int depth)
{
	if (depth) {
		recurse(depth - 1);
		KEEP_FRAME();
		return;
	}
	doom();
	while (getppid() >= 0)
		get_sampled();
}

void recurse_deeply(void)
{
	postpone_doom();
	recurse(DEEPEST_RECURSION);
}
