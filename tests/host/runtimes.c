// SPDX-License-Identifier: GPL-2.0-only
/* The rules for HotSpot, on random chains of compiled and interpreted frames. */
#include <process.h>
#include <property.h>

#define METHOD_SIZE 1024
#define MAX_CALLS 20
#define INTERPRETER (TEXT + 64)
#define RETURN_ENTRY (INTERPRETER + 32)
#define VIRTUAL_STUB (TEXT + 256)

static struct stack truth;
static unsigned long ip;

static void emit(const void *bytes, size_t size)
{
	memcpy(at(ip), bytes, size);
	ip += size;
}

#define EMIT(bytes) emit(bytes, sizeof(bytes) - 1)

static void push(unsigned long word)
{
	process.sp -= sizeof(word);
	memcpy(at(process.sp), &word, sizeof(word));
}

/* An adapter has moved sp. @relative is how Java 22 and later keep the two pointers. */
static unsigned long run_interpreted(unsigned long return_address, bool calls, bool relative)
{
	const unsigned long callers_sp = process.sp;
	const long operands = 1 + 2 * below(3), monitors = 2 * below(3);
	const long top = -9 - monitors, last = top - operands;

	for (int i = 2 * below(4); i; i--)
		push(0);
	push(return_address);
	push(process.fp);
	process.fp = process.sp;
	push(callers_sp);
	push(!calls ? 0 : relative ? last : process.fp + last * 8);
	for (int i = 0; i < 6; i++)
		push(DEVICE + 8 * below(100));
	push(relative ? top : process.fp + top * 8);
	process.sp = process.fp + last * 8;
	return calls ? RETURN_ENTRY : INTERPRETER;
}

/* With @hidden, a check of the class comes first, so that the prologue is not aligned. */
static unsigned long run_compiled(unsigned long entry, unsigned long return_address, bool hidden,
				  unsigned long callee)
{
	const u8 size = 16 * (1 + below(7));
	unsigned long after_call;

	ip = entry;
	if (hidden)
		EMIT("\x48\x85\xc0");
	EMIT("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec");
	emit(&size, 1);
	push(return_address);
	push(process.fp);
	for (int i = 0; i < size / 8; i++)
		push(below(2) ? DEVICE + 8 * below(100) : RETURN_ENTRY);
	if (below(2))
		process.fp = below(1000);

	while (ip != entry + 299)
		EMIT("\x90");
	EMIT("\xe8");
	emit(&(s32){ callee - (ip + 4) }, 4);
	after_call = ip;
	EMIT("\x85\xc0\x48\x83\xc4");
	emit(&size, 1);
	EMIT("\x5d\xc3");
	return after_call;
}

static void run_chain(unsigned int depth)
{
	const bool relative = below(2);

	process.frameless = true;
	process.runtimes = BIT(RUNTIME_HOTSPOT);
	process.sp = STACK_END - 256;
	process.fp = 0;
	ip = INTERPRETER;
	EMIT("\x41\xff\x24\xda");
	ip = RETURN_ENTRY;
	if (relative)
		EMIT("\x48\x8b\x4d\xf0\x48\x8d\x64\xcd\x00");
	else
		EMIT("\x48\x8b\x65\xf0");
	EMIT("\x48\xc7\x45\xf0\x00\x00\x00\x00\x41\xff\x24\xda");
	ip = TEXT + 8;
	EMIT("\xff\xd0\xf4");

	truth.count = depth + 1;
	truth.frames[depth] = ip - 1;
	for (unsigned int left = depth; left--;) {
		const unsigned long entry = TEXT + (depth - left) * METHOD_SIZE;
		const unsigned long caller = truth.frames[left + 1];

		truth.frames[left] = !below(3) ? run_interpreted(caller, left, relative) :
			run_compiled(entry, caller, !below(8),
				     below(3) ? entry + METHOD_SIZE : VIRTUAL_STUB);
	}
	process.ip = truth.frames[0];
}

static void finds_every_caller(void)
{
	process_reset(8);
	run_chain(2 + below(MAX_CALLS));
	expect_frames(&truth);
}

/* The new methods have their calls at the same addresses, and frames of other sizes. */
static void forgets_code_that_has_changed(void)
{
	const unsigned int depth = 2 + below(MAX_CALLS);

	process_reset(8);
	run_chain(depth);
	walk_process();
	run_chain(depth);
	expect_frames(&truth);
}

/* The cache cannot tell a word that points to a device from an address that it has learnt. */
static void reads_no_device_at_a_known_address(void)
{
	process_reset(8);
	run_chain(2 + below(MAX_CALLS));
	walk_process();
	for (unsigned long page = TEXT; page < STACK; page += PAGE_SIZE)
		if (page != (process.ip & PAGE_MASK))
			process.pages[(page - TEXT) / PAGE_SIZE] = PAGE_IS_DEVICE;
	walk_process();
	EXPECT(!device_bytes_read);
}

/* As Java lays it out up to 22, in 23 or in 25. The padding after the flag is not cleared. */
static void emit_block_header(void)
{
	const u64 segments = 1 + below(100), in_use = below(2) ? 1 : below(1 << 16) << 8 | 1;
	const u64 library = BIT(32) + 8 * below(1000), packed = segments | in_use << 32;
	const u64 headers[][3] = {
		{ segments, in_use, library }, { packed, library, 0 }, { packed, 0, library },
	};

	emit(headers[below(3)], sizeof(headers[0]));
}

/* No scan finds a return from there. */
static void stop_in_a_loop(void)
{
	process.ip = ip;
	EMIT("\xeb\xfe");
}

/* Returns the second frame. The last two calls are virtual. */
static unsigned long run_three_methods(void)
{
	unsigned long caller;

	process_reset(8);
	run_chain(0);
	for (int i = 1; i <= 3; i++) {
		caller = process.ip;
		process.ip = run_compiled(TEXT + i * METHOD_SIZE, caller, false, VIRTUAL_STUB);
	}
	EXPECT(walk_process().frames[1] == caller);
	return caller;
}

/*
 * An adapter has no prologue, and the last one before it is that of other code. Its frame has
 * unwritten words, where return addresses of earlier calls would confirm that prologue.
 */
static void takes_no_prologue_of_another_block(void)
{
	const unsigned long stale = run_three_methods();

	ip = TEXT + 4 * METHOD_SIZE + 64 * below(32);
	emit_block_header();
	ip += 16 * (5 + below(40));
	process.ip = ip;
	/* mov %rsi,0x68(%rsp); mov 0x38(%rbx),%rcx; jmp *%rcx; hlt */
	EMIT("\x48\x89\x74\x24\x68\x48\x8b\x4b\x38\xff\xe1\xf4");
	/* The second search is answered by the cache. */
	for (int round = 0; round < 2; round++)
		EXPECT(walk_process().frames[1] != stale);
}

/* The rest of an adapter's block keeps old code, and the adapter is not its class check. */
static void takes_no_prologue_after_an_adapter(void)
{
	const unsigned long stale = run_three_methods(), old_code = TEXT + 5 * METHOD_SIZE;

	while (*(unsigned long *)at(process.sp) != stale)
		process.sp += 8;
	ip = old_code;
	EMIT("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x30");
	ip = old_code - 2 - below(47);
	stop_in_a_loop();
	EXPECT(walk_process().frames[1] != stale);
}

static void finds_a_prologue_just_before_the_next_block(void)
{
	const unsigned long caller = run_three_methods();
	const unsigned long next_block = TEXT + 4 * METHOD_SIZE - 64 * below(8);

	ip = next_block;
	emit_block_header();
	ip = next_block - 2 - below(60);
	stop_in_a_loop();
	EXPECT(walk_process().frames[1] == caller);
}

static void takes_no_instruction_for_a_header(void)
{
	const unsigned long caller = run_three_methods();

	/* addq $1,0xf8(%rdi); mov %rax,%rsi; mov %rax,0x1a0(%rsp), as C1 counts a branch. */
	ip = TEXT + 3 * METHOD_SIZE + 64 * (1 + below(3)) - 3;
	EMIT("\x48\x83\x87\xf8\0\0\0\x01\x48\x8b\xf0\x48\x89\x84\x24\xa0\x01\0\0");
	ip += below(600);
	stop_in_a_loop();
	EXPECT(walk_process().frames[1] == caller);
}

int main(void)
{
	for_seeds(2000, finds_every_caller);
	for_seeds(2000, forgets_code_that_has_changed);
	for_seeds(2000, reads_no_device_at_a_known_address);
	for_seeds(2000, takes_no_prologue_of_another_block);
	for_seeds(2000, finds_a_prologue_just_before_the_next_block);
	for_seeds(2000, takes_no_prologue_after_an_adapter);
	for_seeds(2000, takes_no_instruction_for_a_header);
	return 0;
}
