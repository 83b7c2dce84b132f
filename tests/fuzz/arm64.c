// SPDX-License-Identifier: GPL-2.0-only
/* A libFuzzer target: any words as A64 code. The first byte chooses the kind of scan. */
#include <assert.h>

#include <arch/instruction.h>
#include <callchain_fix/scan.h>

#define TEXT 0x10000UL
#define BUDGET 512

static const u8 *input;
static size_t input_size;
static struct scan scan;
static unsigned int fetches;

u32 fetch_instruction(struct memory *memory, unsigned long ip)
{
	u32 word = 0;

	fetches++;
	if (ip - TEXT <= input_size - sizeof(word))
		memcpy(&word, input + (ip - TEXT), sizeof(word));
	return word;
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *word)
{
	*word = address * input[address % input_size];
	return address % 5;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct registers regs = { { [GPR_SP] = 0x70000, [GPR_FP] = -8 }, ALL_REGISTERS };

	if (size <= INSTRUCTION_SIZE)
		return 0;
	input = data + 1;
	input_size = size - 1;
	for (size_t offset = 0; offset < input_size; offset += INSTRUCTION_SIZE) {
		struct instruction insn =
			decode_instruction(fetch_instruction(NULL, TEXT + offset));

		assert(insn.reg <= GPR_NONE && insn.second <= GPR_NONE && insn.base <= GPR_NONE);
		assert(!insn.advance || insn.base < GPR_COUNT);
	}

	fetches = 0;
	scan.request = (struct scan_request){
		.ip = TEXT, .kind = (data[0] >> 4) % (CODE_STUB + 1), .after_call = data[0] & 2,
		.tracked = data[0] & 4 ? ALL_REGISTERS : USER_TRACKED, .budget = BUDGET,
	};
	memory_open(&scan.memory, sizeof(long), data[0] & 1 ? 0x70000 : 0);
	if (scan_code(&scan)) {
		assert(scan.target.base != GPR_NONE);
		scan_advance(&scan, &regs);
	}
	/* An instruction is fetched once, with a look at two before a jump. */
	assert(fetches <= 3 * BUDGET + 2);
	return 0;
}
