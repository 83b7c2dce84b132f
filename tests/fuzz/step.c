// SPDX-License-Identifier: GPL-2.0-only
/* A libFuzzer target: the user unwinder on any code and stack. The first byte chooses how. */
#include <assert.h>

#include <process.h>

#define HEADER 3
#define STACK_WORDS 32
/* A decoded instruction fetches a few lines, and a frame's rule rests on a bounded number. */
#define MAX_BYTES_READ ((STACK_SEARCH_BUDGET * 4 + MAX_DEPTH * 200) * CODE_LINE)

/* Two bytes make a word that points into the code, the stack or the device, or a small number. */
static unsigned long word_from(const u8 *bytes)
{
	const unsigned long bases[] = { TEXT + PAGE_SIZE - 128, STACK, DEVICE, 0 };

	return bases[bytes[0] % ARRAY_SIZE(bases)] + bytes[1] * (bytes[0] % 4 == 1 ? 4 : 1);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const size_t code = HEADER + 2 * STACK_WORDS;
	struct stack uncached, cached;

	if (size < code || size - code > PAGE_SIZE)
		return 0;
	process_reset(data[0] & 1 ? 8 : 4);
	process.frameless = (data[0] & 3) == 3;
	process.pages[1] = data[0] & 4 ? PAGE_IS_ABSENT : PAGE_IS_CODE;
	process.ip = TEXT + PAGE_SIZE - 128;
	process.sp = STACK + (data[0] & 8);
	process.fp = word_from(data + 1);
	for (int i = 0; i < STACK_WORDS; i++)
		memcpy(at(STACK + i * process.word_size),
		       &(unsigned long){ word_from(data + HEADER + 2 * i) }, process.word_size);
	memcpy(at(process.ip), data + code, size - code);

	process.uncached = true;
	uncached = walk_process();
	assert(bytes_read <= MAX_BYTES_READ);
	for (unsigned int i = 0; i < uncached.count; i++)
		assert(uncached.frames[i] >= PAGE_SIZE && uncached.frames[i] < TASK_SIZE_MAX);

	process.uncached = false;
	for (int round = 0; round < 2; round++) {
		cached = walk_process();
		assert(same_frames(&cached, &uncached) || uncached.context.starved ||
		       cached.context.starved);
	}
	/* What a runtime has learnt may add frames, so these walks need only stay in bounds. */
	process.runtimes = data[0] >> 4;
	for (int round = 0; round < 2; round++) {
		walk_process();
		assert(bytes_read <= MAX_BYTES_READ);
	}
	process.denied = true;
	walk_process();
	return 0;
}
