// SPDX-License-Identifier: GPL-2.0-only
/* Every form of call is recognised after any bytes, and other instructions are not. */
#include <arch/code.h>

#include "property.h"

/* The assembler does the encoding. Each entry is its size, then its bytes. */
asm(".section .rodata\n"
	".macro entry insn:vararg; .byte 2f - 1f; 1: \\insn; 2:; .endm\n"
	"calls:\n"
	"entry call 1f\n"
	"entry call *%rax\n"
	"entry call *%r12\n"
	"entry call *(%rbx)\n"
	"entry call *(%rsp)\n"
	"entry call *8(%rbp)\n"
	"entry call *8(%rsp)\n"
	"entry call *4096(%rax)\n"
	"entry call *4096(%rip)\n"
	"entry call *4096(, %rax, 8)\n"
	"entry call *4096(%r8, %r9, 8)\n"
	".byte 0\n"
	"others:\n"
	"entry jmp *%rax\n"
	"entry push 8(%rbp)\n"
	"entry incl (%rax)\n"
	"entry ret\n"
	"entry mov $0xe8, %eax\n"
	".byte 0\n"
	".text");
extern const u8 calls[], others[];

static bool seen_as_call(const u8 *entry, bool noise)
{
	u8 before[CODE_BEFORE];

	for (int i = 0; i < CODE_BEFORE; i++)
		before[i] = noise ? below(256) : 0x90;
	memcpy(before + CODE_BEFORE - *entry, entry + 1, *entry);
	return ends_with_call(before);
}

static void trial(void)
{
	for (const u8 *entry = calls; *entry; entry += 1 + *entry)
		EXPECT(seen_as_call(entry, true));
	for (const u8 *entry = others; *entry; entry += 1 + *entry)
		EXPECT(!seen_as_call(entry, false));
}

int main(void)
{
	for_seeds(2000, trial);
	return 0;
}
