/* SPDX-License-Identifier: GPL-2.0-only */
/* The code and the signal frames that hostile.c forges on arm64. */
#define UC_FLAGS 0
#define CALL_OPCODE 0x94
#define CALL_OPCODE_DISTANCE 1
#define MAP_LOW 0
/* By so much a context is larger than half of the forged stack. */
#define CONTEXT_WORDS 64

/* Calls getppid() and spins for as long as it succeeds. A scan goes on into what follows. */
static const uint32_t loop[] = {
	0xd28015a8, 0xd4000001, 0xd2820001, 0xf1000421, 0x54ffffe1, 0xb6ffff60,
};

/*
 * Loads and stores of x29 and x30, changes of sp and of x29, returns, branches, a call and jumps by
 * register, and a trap. None has a zero byte.
 */
static const char *const likely_instructions[] = {
	"\xfd\x7b\xc1\xa8", "\xfd\x7b\xbf\xa9", "\xfe\x07\x41\xf8", "\xfe\x0f\x1f\xf8",
	"\xff\x43\x01\x91", "\xff\x43\x01\xd1", "\xfd\x43\x01\x91", "\xbf\x43\x01\x91",
	"\xc0\x03\x5f\xd6", "\xc0\x03\x5f\xd6", "\xe1\xfe\xff\x54", "\xf0\xff\xff\x17",
	"\x20\x01\x3f\xd6", "\x20\x02\x1f\xd6", "\xbf\x23\x03\xd5", "\x20\x01\x20\xd4",
};

/* A no-op, a probe of the stack, and a small or a large frame. */
#define BEGIN_METHOD "\x1f\x20\x03\xd5\xe9\x53\x40\xd1\x3f\x01\x00\xf9"
static const struct snippet java_prologues[] = {
	SNIPPET(BEGIN_METHOD "\xff\x83\x00\xd1\xfd\x7b\x01\xa9"),
	SNIPPET(BEGIN_METHOD "\xfd\x7b\xbf\xa9\xff\x03\x3c\xd1"),
};

/* The interpreter's, the barrier of a virtual thread, and a handler of deoptimisation. */
static const struct snippet java_returns[] = {
	SNIPPET("\xb4\x03\x5f\xf8\xbf\x03\x1f\xf8"), SNIPPET("\x88\x03\x40\xf9\x1f\x01\x00\x91"),
	SNIPPET("\x1e\x00\x00\x10"),
};

/* The word before the slot is the frame pointer, and the context ends where that points. */
static void forge_context(uintptr_t *slot, uintptr_t ip, uintptr_t sp)
{
	mcontext_t *context = (void *)(slot + 1);
	uintptr_t *record = (void *)(context + 1);

	slot[-1] = (uintptr_t)record;
	context->regs[29] = random() % 2 ? (uintptr_t)record : (uintptr_t)(slot - 1);
	context->sp = sp;
	context->pc = ip;
	record[0] = context->regs[29];
	record[1] = context->regs[30];
}

static void enter_loop(unsigned char *end, uintptr_t sp, uintptr_t fp, uintptr_t link)
{
	void *start = memcpy(end - sizeof(loop), loop, sizeof(loop));

	__builtin___clear_cache(start, end);
	asm volatile("mov x16, %0\nmov sp, %1\nmov x29, %2\nmov x30, %3\nbr x16"
		     : : "r"(start), "r"(sp), "r"(fp), "r"(link) : "x16", "x30", "memory");
}
