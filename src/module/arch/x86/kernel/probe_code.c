// SPDX-License-Identifier: GPL-2.0-only
/* Recognises thunks, ftrace's and BPF's trampolines, and the patches that lead to them. */
#include <linux/bpf.h>
#include <linux/kprobes.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include <arch/instruction.h>
#include <arch/machine.h>
#include <arch/probe_code.h>

#define NOP5 "\x0f\x1f\x44\x00\x00"
#define OLD_AMD_NOP5 "\x66\x66\x66\x66\x90"
/* A BPF trampoline keeps the result of a call with `mov %rax,-8(%rbp)`. */
#define KEEP_RESULT "\x48\x89\x45\xf8"
#define JUMP_BY_REGISTER "\xff\xe0"
#define ENTRY_ALIGNMENT 16
#define RETPOLINE_SIZE 32
#define LENGTH(text) (sizeof(text) - 1)

/* SRSO's thunks for Zen 3 and 4 lie apart from the others, at addresses that alias each other. */
static bool in_named_thunk(unsigned long ip)
{
	return between_symbols(SYMBOL_THUNKS_START, SYMBOL_THUNKS_END, ip) ||
	       between_symbols(SYMBOL_STATIC_CALLS_START, SYMBOL_STATIC_CALLS_END, ip) ||
	       in_symbol(SYMBOL_SRSO_RETURN, ip) || in_symbol(SYMBOL_SRSO_THUNK, ip) ||
	       in_symbol(SYMBOL_SRSO_UNTRAIN, ip);
}

bool in_thunk(unsigned long ip)
{
	struct code_window code;

	if (!in_module_space(ip))
		return in_named_thunk(ip);
	return is_executable(ip) && read_kernel_code(&code, ip) && is_jump_thunk(&code);
}

unsigned long end_of_call_counter(unsigned long ip)
{
	const unsigned int size = -ip % ENTRY_ALIGNMENT;
	struct code_window code;

	if (!IS_ENABLED(CONFIG_CALL_THUNKS) || size - RELATIVE_COUNTER_SIZE > 1 ||
	    !is_known_text(ip) || !read_kernel_code(&code, ip))
		return 0;
	return memcmp(code.bytes + CODE_BEFORE, size == RELATIVE_COUNTER_SIZE ? RELATIVE_COUNTER :
		      ABSOLUTE_COUNTER, COUNTER_OPCODE_SIZE) ? 0 : ip + size;
}

unsigned int thunk_register(unsigned long ip)
{
	struct instruction insn = {};
	struct code_window code;
	unsigned int at;

	if (!read_kernel_code(&code, ip))
		return GPR_NONE;
	for (at = CODE_BEFORE; insn.op != OP_RETURN &&
	     decode_instruction(&insn, code.bytes + at, sizeof(code.bytes) - at, sizeof(long));
	     at += insn.length) {
		if (insn.op == OP_STORE && insn.operand.base == GPR_SP)
			return insn.reg;
		if (insn.op == OP_JUMP && insn.operand.kind == OPERAND_SUM &&
		    insn.operand.base < GPR_COUNT)
			return insn.operand.base;
		/* Only a retpoline's trap for speculation jumps backwards. */
		if (insn.op == OP_JUMP && (u32)-insn.operand.displacement > CODE_BEFORE)
			break;
	}
	return GPR_NONE;
}

bool in_ftrace_code(unsigned long ip)
{
	if (in_module_space(ip))
		return symbol_addresses[SYMBOL_IS_FTRACE_TRAMPOLINE] &&
		       static_call(call_is_ftrace_trampoline)(ip);
	return between_symbols(SYMBOL_FTRACE_CALLER, SYMBOL_FTRACE_TAIL, ip) ||
	       in_symbol(SYMBOL_FTRACE_TAIL, ip);
}

static bool is_hook_entry(unsigned long ip)
{
	const struct bpf_ksym *trampoline = bpf_trampoline_at(ip);

	if (trampoline)
		return ip == trampoline->start;
	if (in_module_space(ip))
		return in_ftrace_code(ip);
	return ip == symbol_addresses[SYMBOL_FTRACE_CALLER] ||
	       ip == symbol_addresses[SYMBOL_FTRACE_REGS_CALLER];
}

/* The destination of the call or jump in the PATCH_SIZE @bytes that end at @end. */
static unsigned long destination(const u8 *bytes, unsigned long end)
{
	s32 distance;

	memcpy(&distance, bytes + 1, sizeof(distance));
	return end + distance;
}

static const u8 *patch_before(const struct code_window *code)
{
	return code->bytes + CODE_BEFORE - PATCH_SIZE;
}

bool follows_hook_call(unsigned long ip)
{
	struct code_window code;

	return read_kernel_code(&code, ip) && *patch_before(&code) == CALL_INSN_OPCODE &&
	       is_hook_entry(destination(patch_before(&code), ip));
}

bool follows_traced_call(unsigned long ip, unsigned long *traced)
{
	struct code_window code;
	const u8 *at = code.bytes + CODE_BEFORE, *patch = patch_before(&code);

	if (!read_kernel_code(&code, ip) || memcmp(at, KEEP_RESULT, LENGTH(KEEP_RESULT)))
		return false;
	*traced = 0;
	if (*patch != CALL_INSN_OPCODE)
		return ends_with_call(code.bytes);

	/* A BPF program is called at its start, the traced function behind its patch site. */
	*traced = destination(patch, ip);
	return is_known_text(*traced) && read_kernel_code(&code, *traced) &&
	       (*patch == CALL_INSN_OPCODE || *patch == JMP32_INSN_OPCODE ||
		!memcmp(patch, NOP5, PATCH_SIZE) || !memcmp(patch, OLD_AMD_NOP5, PATCH_SIZE));
}

unsigned long traced_function(const struct bpf_ksym *trampoline, unsigned long ip)
{
	unsigned long chunk, traced;
	u8 bytes[64];
	const int stride = sizeof(bytes) - LENGTH(KEEP_RESULT) + 1;
	int at;

	for (chunk = trampoline->start; chunk < trampoline->end; chunk += stride) {
		int size = min_t(unsigned long, sizeof(bytes), trampoline->end - chunk);

		if (copy_from_kernel_nofault(bytes, (void *)chunk, size))
			break;
		for (at = 0; at + LENGTH(KEEP_RESULT) <= size; at++)
			if (!memcmp(bytes + at, KEEP_RESULT, LENGTH(KEEP_RESULT)) &&
			    follows_traced_call(chunk + at, &traced))
				return ip < chunk + at || follows_hook_call(traced) ? traced : 0;
	}
	return 0;
}

bool may_be_patched(unsigned long ip, u8 first_byte)
{
	return first_byte == INT3_INSN_OPCODE || first_byte == CALL_INSN_OPCODE ||
	       first_byte == JMP32_INSN_OPCODE || in_named_thunk(ip);
}

/* The bytes that a kprobe at @ip has replaced. Returns their number. */
static int replaced_by_kprobe(unsigned long ip, u8 *bytes)
{
	const struct kprobe *probe = static_call(call_get_kprobe)((void *)ip);
	u8 patch[PATCH_SIZE];

	if (!probe || probe->flags & (KPROBE_FLAG_FTRACE | KPROBE_FLAG_GONE) ||
	    copy_from_kernel_nofault(patch, (void *)ip, sizeof(patch)))
		return 0;
	bytes[0] = probe->opcode;
#ifdef CONFIG_OPTPROBES
	/* The first byte is a trap while the jump is being written or taken away. */
	if ((patch[0] == JMP32_INSN_OPCODE || patch[0] == INT3_INSN_OPCODE) &&
	    in_kprobe_copy(destination(patch, ip + PATCH_SIZE))) {
		const struct optimized_kprobe *whole = container_of(probe, typeof(*whole), kp);

		return copy_from_kernel_nofault(bytes + 1, whole->optinsn.copied_insn,
						PATCH_SIZE - 1) ? 0 : PATCH_SIZE;
	}
#endif
	return INT3_INSN_SIZE;
}

/* An optimised kprobe's jump covers the next instructions too. */
static void undo_kprobes(unsigned long ip, u8 *bytes)
{
	u8 original[PATCH_SIZE];
	int back, size;

	for (back = 0; symbol_addresses[SYMBOL_GET_KPROBE] && back < PATCH_SIZE; back++) {
		size = replaced_by_kprobe(ip - back, original);
		if (size > back)
			memcpy(bytes, original + back, size - back);
	}
}

/* The 32-bit stubs leave through the retpolines, which are in the order of the registers. */
static bool undo_retpoline(unsigned long ip, u8 *bytes)
{
	unsigned long offset = ip - symbol_addresses[SYMBOL_THUNKS_START];

	if (IS_ENABLED(CONFIG_X86_64) || offset >= GPR_8 * RETPOLINE_SIZE)
		return false;
	bytes[0] = JUMP_BY_REGISTER[0];
	bytes[1] = JUMP_BY_REGISTER[1] + offset / RETPOLINE_SIZE;
	return true;
}

void undo_patch(unsigned long ip, u8 *bytes, bool in_stub)
{
	if (in_stub && undo_retpoline(ip, bytes))
		return;
	/* A jump to a thunk is a return or a tail call. */
	if (in_named_thunk(ip))
		bytes[0] = RET_INSN_OPCODE;
	else if ((bytes[0] == CALL_INSN_OPCODE || bytes[0] == JMP32_INSN_OPCODE) &&
		 is_hook_entry(destination(bytes, ip + PATCH_SIZE)))
		memcpy(bytes, NOP5, PATCH_SIZE);
	else
		undo_kprobes(ip, bytes);
}
