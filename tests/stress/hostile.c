// SPDX-License-Identifier: GPL-2.0-only
/* Stacks and code that are made to mislead a walk. The forged code is read, but never run. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "misbehave.h"

#define PAGE 4096
#define STACK_WORDS (2 * PAGE / sizeof(long))
#define USER32_CS 0x23
#define USER64_CS 0x33
#define UC_FLAGS 7
#define CALL_OPCODE 0xe8
#define DEEPEST_RECURSION 100000

/*
 * The same bytes in both widths: take sp from si and the frame pointer from di, then call getppid()
 * and spin for as long as it succeeds. A scan goes on into what follows.
 */
#define TAKE_STACK "\x48\x89\xf4\x48\x89\xfd"
#define SPIN "\xb9\x00\x10\0\0\xff\xc9\x75\xfc"
#define LOOP(number, trap) TAKE_STACK "\xb8" number "\0\0\0" trap SPIN "\x85\xc0\x79\xec"
static const char loop_64[] = LOOP("\x6e", "\x0f\x05"), loop_32[] = LOOP("\x40", "\xcd\x80");
#define LOOP_SIZE (sizeof(loop_64) - 1)

/* Two pages each, before an unmapped one. The loop ends near the end of the first. */
static unsigned char *code, *forged_code;
static uintptr_t *stack, restorer;

static void *map_pages(void *at, int count)
{
	void *pages = mmap(at, count * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : MAP_32BIT), -1, 0);

	require(pages == MAP_FAILED ? -1 : 0, "map pages");
	return pages;
}

static void write_random_code(unsigned char *at, const unsigned char *end)
{
	/* Pops, pushes, leave, returns, changes of sp, branches, a call and a jump by register. */
	static const char *const likely[] = {
		"\x5d", "\x5b", "\x55", "\x50", "\xc9", "\xc3", "\xc3", "\xc2\x08\x01", "\x74\x05",
		"\x75\xf0", "\xeb\x10", "\x48\x83\xc4\x08", "\x48\x83\xe4\xf0", "\x48\x89\xe5",
		"\x48\x89\xec", "\xff\xd0", "\xff\xe0", "\xcc",
	};
	bool only_noise = random() % 4 == 0;

	while (at < end) {
		const char *bytes = PICK(likely);

		if (only_noise || random() % 8 == 0 || at + strlen(bytes) > end)
			*at++ = random();
		else
			at = mempcpy(at, bytes, strlen(bytes));
	}
}

static uintptr_t forged_return(void)
{
	unsigned char *after = code + PAGE + 8 + random() % (PAGE - 8);

	after[-5] = CALL_OPCODE;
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
	const size_t gap = sizeof(long) == 8 ? 0 : 3 * sizeof(long) + sizeof(siginfo_t);
	ucontext_t *context = (void *)((char *)(slot + 1) + gap);
	greg_t *regs = context->uc_mcontext.gregs;
	greg_t ip = random() % 2 ? restorer : forged_word(slot);
	greg_t sp = random() % 2 ? (uintptr_t)(slot + 1) : forged_word(slot);

	*slot = restorer;
	context->uc_flags = UC_FLAGS;
#ifdef __x86_64__
	regs[REG_RIP] = ip;
	regs[REG_RSP] = sp;
	regs[REG_CSGSFS] = USER64_CS;
#else
	regs[REG_EIP] = ip;
	regs[REG_ESP] = sp;
	regs[REG_CS] = USER32_CS;
#endif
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

static void enter_loop(uintptr_t sp, uintptr_t fp)
{
	bool narrow = sizeof(long) == 4 || random() % 8 == 0;
	void *loop = memcpy(forged_code - LOOP_SIZE, narrow ? loop_32 : loop_64, LOOP_SIZE);
	const uint32_t far_pointer[] = { (uintptr_t)loop, narrow ? USER32_CS : USER64_CS };

	asm volatile("ljmpl *%0" : : "m"(far_pointer), "S"(sp), "D"(fp) : "memory");
}

static void postpone_doom(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

void forge_stack_and_code(void)
{
	struct sigaction action = { .sa_handler = note_restorer, .sa_flags = SA_SIGINFO };
	uintptr_t *frame, sp, fp;
	pthread_t thread;

	postpone_doom();
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	code = map_pages(NULL, 6);
	stack = (uintptr_t *)(code + 3 * PAGE);
	munmap(code + 2 * PAGE, PAGE);
	munmap(code + 5 * PAGE, PAGE);

	forged_code = code + PAGE - random() % 32;
	write_random_code(forged_code, code + 2 * PAGE);
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = forged_word(&stack[i]);
	frame = &stack[random() % (STACK_WORDS / 2)];
	if (random() % 2)
		forge_signal_frame(frame + 1);
	sp = random() % 8 ? (uintptr_t)frame : forged_word(frame);
	fp = random() % 2 ? (uintptr_t)frame : forged_word(frame);

	if (random() % 4 == 0)
		pthread_create(&thread, NULL, change_text, NULL);
	doom();
	enter_loop(sp, fp);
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
