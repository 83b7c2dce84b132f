// SPDX-License-Identifier: GPL-2.0-only
/* Recognises the call that precedes a return address. */
#include <arch/code.h>

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_SIZE 5
#define CALL_INDIRECT 0xff
#define CALL_INDIRECT_MAX_SIZE 7

/* The size of an indirect call at @insn, without prefixes, or 0. @size bytes can be read. */
static int indirect_call_size(const u8 *insn, int size)
{
	int mod = insn[1] >> 6, base = insn[1] & 7, length = 2;

	if (insn[0] != CALL_INDIRECT || (insn[1] >> 3 & 7) != 2)
		return 0;
	if (mod == 3)
		return length;
	if (base == 4) {
		if (size == length)
			return 0;
		base = insn[length++] & 7;
	}
	if (mod == 1)
		return length + 1;
	return mod == 2 || base == 5 ? length + 4 : length;
}

bool ends_with_call(const u8 *before)
{
	const u8 *end = before + CODE_BEFORE;
	int size;

	if (end[-CALL_RELATIVE_SIZE] == CALL_RELATIVE)
		return true;
	for (size = 2; size <= CALL_INDIRECT_MAX_SIZE; size++)
		if (indirect_call_size(end - size, size) == size)
			return true;
	return false;
}
