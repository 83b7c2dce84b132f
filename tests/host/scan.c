// SPDX-License-Identifier: GPL-2.0-only
/* The forward scan, from every instruction of random functions whose stack is known. */
#include <callchain_fix/scan.h>

#include "property.h"

#define TEXT 0x10000UL
#define SLOT 0x70000UL
#define CALLER 0x5555UL
#define CALLERS_FP 0x70100UL
#define GARBAGE 0xbadUL

/* The machine before one instruction. */
struct moment {
	unsigned long ip, sp, fp;
	bool fp_saved;
};

static u8 text[2048];
static struct moment moments[512], now;
static int moment_count;
static unsigned int word;
static unsigned long fp_slot;
static const struct moment *scanned;
static struct scan scan;

unsigned int fetch_code(struct memory *memory, unsigned long ip, const u8 **bytes)
{
	*bytes = text + (ip - TEXT) % sizeof(text);
	return ip - TEXT < sizeof(text) ? sizeof(text) - (ip - TEXT) : 0;
}

bool fetch_word(struct memory *memory, unsigned long address, unsigned long *value)
{
	if (address == SLOT)
		*value = CALLER;
	else
		*value = address == fp_slot && scanned->fp_saved ? CALLERS_FP : GARBAGE;
	return true;
}

static void emit(bool whole_word, const char *bytes, int size)
{
	moments[moment_count++] = now;
	if (whole_word && word == 8)
		text[now.ip++ - TEXT] = 0x48;
	memcpy(text + now.ip - TEXT, bytes, size);
	now.ip += size;
}

#define EMIT(bytes) emit(false, bytes, sizeof(bytes) - 1)
#define EMIT_WORD(bytes) emit(true, bytes, sizeof(bytes) - 1)

static void push_or_pop(u8 opcode)
{
	emit(false, (char *)&opcode, 1);
	now.sp += opcode < 0x58 ? -(long)word : word;
}

static void move_sp(int bytes)
{
	emit(true, (char []){ 0x83, 0xc4, bytes }, 3);
	now.sp += bytes;
}

/* The likely side of a branch may be a dead end. */
static void emit_body(bool framed)
{
	for (int i = below(8); i--;) {
		switch (below(6)) {
		case 0:
			EMIT("\x74\x02");
			memcpy(text + now.ip - TEXT, below(2) ? "\x0f\x0b" : "\xeb\xfe", 2);
			now.ip += 2;
			break;
		case 1:
			EMIT("\xe8\x00\x10\x00\x00");
			break;
		case 2:
			push_or_pop(0x50);
			EMIT("\xff\xd0");
			move_sp(word);
			break;
		case 3:
			EMIT("\x75\xfe");
			break;
		case 4:
			if (framed) {
				EMIT_WORD("\x83\xe4\xe0");
				now.sp &= ~31UL;
			} else {
				EMIT("\x31\xed");
				now.fp = 0;
			}
			break;
		default:
			EMIT("\xb8\xc3\xc9\x5d\xc3");
		}
	}
}

static void emit_function(void)
{
	int locals = word * below(12);
	bool framed = below(2), saves_bx = !framed && below(2);

	if (saves_bx)
		push_or_pop(0x53);
	push_or_pop(0x55);
	fp_slot = now.sp;
	now.fp_saved = true;
	if (framed) {
		EMIT_WORD("\x89\xe5");
		now.fp = now.sp;
	}
	move_sp(-locals);
	emit_body(framed);

	if (framed) {
		EMIT("\xc9");
		now.sp = fp_slot + word;
	} else {
		move_sp(locals);
		push_or_pop(0x5d);
	}
	now.fp = CALLERS_FP;
	if (saves_bx)
		push_or_pop(0x5b);
	EMIT("\xc3");
}

static bool scan_from(unsigned long ip, bool after_call)
{
	scan.request = (struct scan_request){
		.ip = ip, .after_call = after_call, .tracked = ALL_REGISTERS, .budget = 256,
	};
	memory_open(&scan.memory, word, 0);
	return scan_code(&scan);
}

static void trial(void)
{
	memset(text, 0xcc, sizeof(text));
	word = below(2) ? 8 : 4;
	moment_count = 0;
	now = (struct moment){ TEXT, SLOT, CALLERS_FP };
	emit_function();

	for (scanned = moments; scanned < moments + moment_count; scanned++) {
		struct registers regs = {
			{ [GPR_SP] = scanned->sp, [GPR_FP] = scanned->fp },
			BIT(GPR_SP) | BIT(GPR_FP),
		};
		unsigned long caller;

		EXPECT(scan_from(scanned->ip, false));
		EXPECT(evaluate(&scan, scan.target, &regs, &caller) && caller == CALLER);
		scan_advance(&scan, &regs);
		EXPECT(regs.known & BIT(GPR_SP) && regs.value[GPR_SP] == SLOT + word);
		EXPECT(regs.known & BIT(GPR_FP) && regs.value[GPR_FP] == CALLERS_FP);
	}

	/* Here the call before it never returns, and this function is only the next one. */
	EXPECT(!scan_from(TEXT, true));
}

/* Code whose way out cannot be known must give no answer. */
static void refuses(const char *code, int start)
{
	memset(text, 0xcc, sizeof(text));
	memcpy(text, code, strlen(code));
	word = 8;
	EXPECT(!scan_from(TEXT + start, false));
}

int main(void)
{
	const char *usdt = "\x48\x8d\x64\x24\x80\xe8\x11\x11\x11\x11\x5b\xc3";

	refuses(usdt, 0);
	refuses(usdt, 5);
	/* An argument is dropped into bx, and a switch follows. */
	refuses("\x5b\xff\xe0", 0);
	for_seeds(5000, trial);
	return 0;
}
