// SPDX-License-Identifier: GPL-2.0-only
/* A libFuzzer target: any bytes as code and stack. The first one chooses the kind of scan. */
#include <assert.h>

#include <arch/code.h>
#include <callchain_fix/arch.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/path_search.h>

#define TEXT 0x10000UL
#define BUDGET 512

static const u8 *input;
static size_t input_size;
static struct scan scan;
static struct path_search search;
static unsigned int fetches;

/* The bytes end where the input does, so ASan sees any read past them. */
unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	size_t offset = ip - TEXT < input_size ? ip - TEXT : input_size;

	fetches++;
	*bytes = input + offset;
	return input_size - offset;
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word)
{
	*word = address * input[address % input_size];
	return address % 5;
}

static void use_results(void)
{
	struct registers regs = { { [GPR_SP] = 0x70000, [GPR_FP] = -8 }, ALL_REGISTERS };
	unsigned long slot;

	assert(scan.slot.base < GPR_COUNT);
	evaluate(&scan, scan.slot, &regs, &slot);
	scan_advance(&scan, &regs);
}

/* From the middle, so that there is room for a prologue. */
static void try_frame_rule(u8 choices)
{
	fetches = 0;
	scan.request = (struct scan_request){
		.ip = TEXT + input_size / 2, .after_call = choices & 2, .tracked = USER_TRACKED,
		.may_not_return = choices & 4, .sp_alignment = choices & 8, .budget = SEARCH_BUDGET,
	};
	memory_open(&scan.memory, 8, 0);
	if (search_frame_rule(&scan, &search))
		use_results();
	assert(scan.request.budget <= SEARCH_BUDGET);
	/* One unit of the budget is an instruction, or a line in search of a prologue. */
	assert(fetches <= 4 * (SEARCH_BUDGET - scan.request.budget) + 8);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 2)
		return 0;
	input = data + 1;
	input_size = size - 1;
	fetches = 0;
	scan.request = (struct scan_request){
		.ip = TEXT,
		.kind = (data[0] >> 4) % (CODE_STUB + 1),
		.after_call = data[0] & 2,
		.tracked = data[0] & 4 ? ALL_REGISTERS : BIT(GPR_SP) | BIT(GPR_FP),
		.budget = BUDGET,
	};
	memory_open(&scan.memory, data[0] & 1 ? 8 : 4, 0);
	if (scan_code(&scan))
		use_results();
	/* An instruction is fetched once, with three looks around a call. */
	assert(fetches <= 4 * BUDGET + 2);
	if (size >= CODE_BEFORE)
		ends_with_call(data + size - CODE_BEFORE);
	try_frame_rule(data[0]);
	return 0;
}
