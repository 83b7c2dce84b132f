// SPDX-License-Identifier: GPL-2.0-only
/* The stepper, on random chains of calls whose true stack is known. */
#include <process.h>
#include <property.h>

#define FUNCTION_SIZE 1024
#define MAX_CALLS 24

enum style { FRAMED, FRAMELESS, FP_IS_DATA, STYLES };

static struct stack truth;
static unsigned long ip;

static void emit(const char *bytes, size_t size)
{
	memcpy(at(ip), bytes, size);
	ip += size;
}

#define EMIT(bytes) emit(bytes, sizeof(bytes) - 1)
#define EMIT_WORD(bytes) emit(&"\x48" bytes[process.word_size == 4], \
			      sizeof(bytes) - (process.word_size == 4))

static void push(unsigned long word)
{
	process.sp -= process.word_size;
	memcpy(at(process.sp), &word, process.word_size);
}

/* What the stack held before: numbers, and pointers to a device and to data. */
static unsigned long junk(void)
{
	const unsigned long choices[] = { below(100), DEVICE + 8 * below(400), STACK + 8, -1 };

	return choices[below(ARRAY_SIZE(choices))];
}

/* Writes and runs the function at @entry up to its call of the next. Returns where that returns. */
static unsigned long run_function(unsigned long entry, enum style style, bool calls)
{
	unsigned long after_call, locals = 0;

	ip = entry;
	if (style != FRAMELESS) {
		EMIT("\x55");
		push(process.fp);
	}
	if (style == FRAMED) {
		EMIT_WORD("\x89\xe5");
		process.fp = process.sp;
	} else if (style == FP_IS_DATA) {
		EMIT("\x89\xc5");
		process.fp = (u32)junk();
	}
	for (int i = below(8); i > 0 || process.sp % STACK_ALIGNMENT; i--) {
		push(junk());
		locals += process.word_size;
	}
	EMIT_WORD("\x83\xec");
	*at(ip++) = locals;

	if (calls) {
		EMIT("\xe8");
		emit((char *)&(s32){ entry + FUNCTION_SIZE - (ip + 4) }, 4);
	} else {
		EMIT("\x90\x90\x90\x90\x90");
	}
	after_call = ip;
	EMIT_WORD("\x83\xc4");
	*at(ip++) = locals;
	if (style != FRAMELESS)
		EMIT("\x5d");
	EMIT("\xc3");
	return after_call;
}

/* The @top functions have any style, and the others a frame. With @odd, some are not called. */
static void run_chain(unsigned int word_size, unsigned int top, bool odd)
{
	const unsigned int depth = 2 + below(MAX_CALLS - 2);

	process_reset(word_size);
	process.sp = STACK_END - 256;
	ip = TEXT + 8;
	EMIT("\xff\xd0\xf4");
	truth.count = depth + 1;
	truth.frames[depth] = ip - 1;
	for (unsigned int left = depth; left--;) {
		push(truth.frames[left + 1]);
		truth.frames[left] = run_function(TEXT + (depth - left) * FUNCTION_SIZE,
						  left < top ? below(STYLES) : FRAMED,
						  !odd || below(3));
	}
	process.ip = truth.frames[0];
}

static void frameless_finds_every_caller(void)
{
	run_chain(8, MAX_CALLS, false);
	process.frameless = true;
	EXPECT(!expect_frames(&truth));
}

static void user_caller_finds_the_top_caller(void)
{
	run_chain(below(2) ? 8 : 4, 1, false);
	expect_frames(&truth);
}

/* The frames of @part that are true stand in @whole, in the same order. */
static bool keeps_true_frames(const struct stack *whole, const struct stack *part)
{
	unsigned int next = 0;

	for (unsigned int i = 0; i < part->count; i++) {
		bool is_true = false;

		for (unsigned int j = 0; j < truth.count; j++)
			is_true |= truth.frames[j] == part->frames[i];
		while (is_true && next < whole->count && whole->frames[next] != part->frames[i])
			next++;
		if (is_true && next++ == whole->count)
			return false;
	}
	return true;
}

static void never_worse_than_the_kernel(void)
{
	struct stack kernel, seen;

	run_chain(below(2) ? 8 : 4, below(MAX_CALLS), true);
	process.frameless = process.word_size == 8 && below(2);
	if (below(2))
		walk_process();
	process.denied = !below(3);
	for (unsigned long page = TEXT; page < STACK; page += PAGE_SIZE)
		if (!below(3))
			process.pages[(page - TEXT) / PAGE_SIZE] = PAGE_IS_ABSENT;

	seen = walk_process();
	if (device_bytes_read) {
		walk_as_kernel();
		EXPECT(device_bytes_read);
	}
	kernel = walk_as_kernel();
	EXPECT(keeps_true_frames(&seen, &kernel));
	for (unsigned int i = 0; i < seen.count; i++)
		EXPECT(keeps_true_frames(&truth, &(struct stack){ 1, { seen.frames[i] } }) &&
		       seen.frames[i] >= TEXT && seen.frames[i] < STACK);
}

/* As in Python's interpreter, where rbp points to bytecode and the function has no rule. */
static void data_out_of_step_with_sp_is_no_record(void)
{
	const u64 words[] = { 1 + below(100), DEVICE + 2 * PAGE_SIZE };

	process_reset(below(2) ? 8 : 4);
	process.frameless = process.word_size == 8 && below(2);
	process.ip = TEXT + 64;
	process.sp = STACK_END - 256;
	process.fp = STACK + 1 + below(process.word_size - 1);
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		memcpy(at(process.fp + i * process.word_size), &words[i], process.word_size);
	EXPECT(walk_as_kernel().count == 2);
	expect_frames(&(struct stack){ 1, { process.ip } });
}

/* Just after Go's call of duffzero, on the thread's stack. The goroutine's stack lies below. */
static void record_below_sp_keeps_the_kernels_chain(void)
{
	const struct stack frames = { 4, { TEXT + 64, TEXT + 256, TEXT + 512, TEXT + 768 } };
	const unsigned long sp = STACK_END - 512, goroutine = STACK + 64;
	const u64 last[] = { 0, frames.frames[3] }, words[] = {
		sp + 16, frames.frames[0], 0, 0, sp + 32, frames.frames[1],
		goroutine, frames.frames[2],
	};

	process_reset(8);
	process.frameless = below(2);
	process.ip = frames.frames[0];
	process.sp = sp;
	process.fp = sp - 16;
	memcpy(at(process.fp), words, sizeof(words));
	memcpy(at(goroutine), last, sizeof(last));
	/* mov (%rbp), %rbp; add $16, %rsp; pop %rbp; ret */
	memcpy(at(process.ip), "\x48\x8b\x6d\x00\x48\x83\xc4\x10\x5d\xc3", 10);
	/* call *%rax */
	for (unsigned int i = 1; i < frames.count; i++)
		memcpy(at(frames.frames[i] - 2), "\xff\xd0", 2);
	expect_frames(&frames);
}

static void step_by_table_passes_a_record_below_sp(void)
{
	static struct scan scan;
	const unsigned long sp = STACK_END - 512;
	const u64 words[] = { sp + 16, 0, 0, 0, sp + 64 };
	struct walk_context context = { .scan = &scan };
	struct user_walk walk = {
		.frame = { .interrupted = true, .regs.value[GPR_SP] = sp },
		.finder = { .context = &context, .word_size = 8, .kernel_fp = sp - 16 },
		.kernel_records_left = MAX_DEPTH,
	};

	process_reset(8);
	memcpy(at(sp - 16), words, sizeof(words));
	memory_open(&scan.memory, 8, 0);
	pass_kernel_records(&walk, sp, sp + 32, sp + 64);
	EXPECT(walk.finder.kernel_fp == sp + 64);
}

/* The frame pointer holds a structure with a pointer to a device and one to a function. */
static void doubtful_record_is_not_followed_into_a_device(void)
{
	const u64 words[] = { DEVICE + 1, TEXT + 256 };

	process_reset(8);
	process.frameless = below(2);
	process.ip = TEXT + 64;
	process.sp = STACK_END - 256;
	process.fp = STACK + 64;
	memcpy(at(process.fp), words, sizeof(words));
	expect_frames(&(struct stack){ 1, { process.ip } });
}

int main(void)
{
	for_seeds(1000, frameless_finds_every_caller);
	for_seeds(1000, user_caller_finds_the_top_caller);
	for_seeds(5000, never_worse_than_the_kernel);
	for_seeds(100, data_out_of_step_with_sp_is_no_record);
	for_seeds(10, record_below_sp_keeps_the_kernels_chain);
	for_seeds(1, step_by_table_passes_a_record_below_sp);
	for_seeds(10, doubtful_record_is_not_followed_into_a_device);
	return 0;
}
