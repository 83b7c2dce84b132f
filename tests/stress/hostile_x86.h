/* SPDX-License-Identifier: GPL-2.0-only */
/* The code and the signal frames that hostile.c forges on x86. */
#define UC_FLAGS 7
#define CALL_OPCODE 0xe8
#define CALL_OPCODE_DISTANCE 5
#define MAP_LOW MAP_32BIT
/* Half of the forged stack is room enough. */
#define CONTEXT_WORDS 0
#define USER64_CS 0x33

/*
 * The same bytes in both widths: take sp from si and the frame pointer from di, then call getppid()
 * and spin for as long as it succeeds. A scan goes on into what follows.
 */
#define TAKE_STACK "\x48\x89\xf4\x48\x89\xfd"
#define SPIN "\xb9\x00\x10\0\0\xff\xc9\x75\xfc"
#define LOOP(number, trap) TAKE_STACK "\xb8" number "\0\0\0" trap SPIN "\x85\xc0\x79\xec"
static const char loop_64[] = LOOP("\x6e", "\x0f\x05"), loop_32[] = LOOP("\x40", "\xcd\x80");
#define LOOP_SIZE (sizeof(loop_64) - 1)

/* Pops, pushes, leave, returns, changes of sp, branches, a call and a jump by register. */
static const char *const likely_instructions[] = {
	"\x5d", "\x5b", "\x55", "\x50", "\xc9", "\xc3", "\xc3", "\xc2\x08\x01", "\x74\x05",
	"\x75\xf0", "\xeb\x10", "\x48\x83\xc4\x08", "\x48\x83\xe4\xf0", "\x48\x89\xe5",
	"\x48\x89\xec", "\xff\xd0", "\xff\xe0", "\xcc",
};

static const struct snippet java_prologues[] = {
	SNIPPET("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x10"),
	SNIPPET("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x81\xec\x00\xf0\x00\x00"),
	SNIPPET("\x48\x81\xec\x18\x00\x00\x00\x48\x89\x6c\x24\x10"),
};

/* The interpreter's, the barrier of a virtual thread, and a handler of deoptimisation. */
static const struct snippet java_returns[] = {
	SNIPPET("\x48\x8b\x65\xf0\x48\xc7\x45\xf0"), SNIPPET("\x49\x8b\xa7"),
	SNIPPET("\xe8\x00\x00\x00\x00\x48\x83\x2c\x24\x05\xe9"),
};

/* A 32-bit kernel numbers its segments otherwise. */
static uint32_t user_32_cs(void)
{
	uint32_t cs;

	asm("mov %%cs, %0" : "=r"(cs));
	return sizeof(long) == 4 ? cs : 0x23;
}

static void forge_context(uintptr_t *slot, uintptr_t ip, uintptr_t sp)
{
	const size_t gap = sizeof(long) == 8 ? 0 : 3 * sizeof(long) + sizeof(siginfo_t);
	ucontext_t *context = (void *)((char *)(slot + 1) + gap);
	greg_t *regs = context->uc_mcontext.gregs;

	context->uc_flags = UC_FLAGS;
#ifdef __x86_64__
	regs[REG_RIP] = ip;
	regs[REG_RSP] = sp;
	regs[REG_CSGSFS] = USER64_CS;
#else
	regs[REG_EIP] = ip;
	regs[REG_ESP] = sp;
	regs[REG_CS] = user_32_cs();
#endif
}

static void enter_loop(unsigned char *end, uintptr_t sp, uintptr_t fp, uintptr_t unused)
{
	bool narrow = sizeof(long) == 4 || random() % 8 == 0;
	void *loop = memcpy(end - LOOP_SIZE, narrow ? loop_32 : loop_64, LOOP_SIZE);
	const uint32_t far_pointer[] = { (uintptr_t)loop, narrow ? user_32_cs() : USER64_CS };

	asm volatile("ljmpl *%0" : : "m"(far_pointer), "S"(sp), "D"(fp) : "memory");
}
