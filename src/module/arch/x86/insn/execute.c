// SPDX-License-Identifier: GPL-2.0-only
/* Takes a scan through one x86 instruction. */
#include <arch/instruction.h>
#include <callchain_fix/scan_steps.h>

#define GOT_PUSH_SIZE 6
#define PAUSE "\xf3\x90"
#define LONGEST_SPECULATION_TRAP 16
#define CALL_VSYSCALL "\x65\xff\x15\x10\x00\x00\x00"
#define SKIP_RED_ZONE "\x48\x8d\x64\x24\x80"

#define CALLER_SAVED_32 (BIT(GPR_AX) | BIT(GPR_CX) | BIT(GPR_DX))
#define CALLER_SAVED_64 (CALLER_SAVED_32 | BIT(GPR_SI) | BIT(GPR_DI) | BIT(GPR_8) | BIT(GPR_9) | \
			 BIT(GPR_10) | BIT(GPR_11))

static struct register_rule sum_of(const struct scan *scan, const struct operand *operand)
{
	if (operand->kind == OPERAND_UNKNOWN || operand->base >= GPR_COUNT ||
	    operand->index != GPR_NONE)
		return unknown;
	return plus(scan->state.regs[operand->base], operand->displacement);
}

static struct register_rule value_of(const struct scan *scan, const struct operand *operand)
{
	struct register_rule sum = sum_of(scan, operand);

	return operand->kind == OPERAND_MEMORY ? load(scan, sum) : sum;
}

static void clobber_caller_saved(struct scan *scan)
{
	clobber(scan, scan->memory.word_size == sizeof(u64) ? CALLER_SAVED_64 : CALLER_SAVED_32);
}

static enum outcome push(struct scan *scan, struct register_rule value)
{
	struct register_rule *sp = &scan->state.regs[GPR_SP];

	scan->state.leaving = false;
	*sp = plus(*sp, -(s64)scan->memory.word_size);
	return store(scan, *sp, value);
}

static struct register_rule pop(struct scan *scan)
{
	struct register_rule *sp = &scan->state.regs[GPR_SP], value = load(scan, *sp);

	*sp = plus(*sp, scan->memory.word_size);
	return value;
}

static void leave(struct scan *scan)
{
	assign(scan, GPR_SP, scan->state.regs[GPR_FP]);
	assign(scan, GPR_FP, pop(scan));
	scan->state.leaving = true;
}

/* Whether the @size bytes of user code that end @distance before the path's end are @bytes. */
static bool comes_after(struct scan *scan, unsigned int distance, const char *bytes,
			unsigned int size)
{
	const u8 *found;

	return !scan->memory.kernel_frame &&
	       fetch_code(&scan->memory, scan->state.ip - distance - size, &found) >= size &&
	       !memcmp(found, bytes, size);
}

/* Whether a call that keeps the ABI's alignment could have put a return address in @slot. */
static bool is_aligned_slot(const struct scan *scan, struct register_rule slot)
{
	return !scan->memory.kernel_frame && slot.base == GPR_SP && !slot.loaded &&
	       !((scan->request.sp_alignment + slot.offset + scan->memory.word_size) %
		 STACK_ALIGNMENT);
}

/*
 * A call that never returns falls into the next function, whose slot seems to be at that call's
 * sp. So does the slot of a wrapper that calls with nothing on the stack, but that one is aligned.
 */
static bool has_left_function(const struct scan *scan, struct register_rule slot)
{
	const struct register_rule call_sp = scan->state.call_sp;

	if (slot.base != call_sp.base || slot.loaded || slot.offset > call_sp.offset)
		return false;
	return slot.offset < call_sp.offset || scan->state.stores || !is_aligned_slot(scan, slot);
}

static enum outcome return_here(struct scan *scan, unsigned int dropped)
{
	struct scan_state *state = &scan->state;
	struct register_rule slot = state->regs[GPR_SP];

	if (slot.base >= GPR_COUNT || has_left_function(scan, slot))
		return DEAD_END;
	scan->slot = slot;
	scan->target = pop(scan);
	state->regs[GPR_SP] = plus(state->regs[GPR_SP], dropped);
	return FOUND;
}

/* The rest of the function is not read, so only what every function preserves stays known. */
static enum outcome return_early(struct scan *scan)
{
	clobber_caller_saved(scan);
	scan->origin.ends_early = true;
	return return_here(scan, 0);
}

/* Whether the frame pointer is being set to @record, a frame record on the stack. */
static bool builds_frame(const struct scan *scan, struct register_rule record)
{
	struct register_rule fp = scan->state.regs[GPR_FP];

	if (scan->request.kind == CODE_STUB || scan->request.kind == CODE_FROM_ENTRY ||
	    record.base != GPR_SP || record.loaded)
		return false;
	if (scan->request.kind == CODE_FRAMED)
		return same(record, scan->state.regs[GPR_SP]);
	/* Code without frames may point the register at a buffer, but not at its own copy. */
	return fp.base != GPR_NONE && same(load(scan, record), fp) &&
	       (!scan->state.stores || same(scan->stores[0].address, record));
}

static enum outcome move(struct scan *scan, const struct instruction *insn)
{
	bool followed = scan->request.tracked & BIT(insn->reg);
	struct register_rule value = followed ? value_of(scan, &insn->operand) : unknown;

	if (insn->reg == GPR_FP && insn->operand.kind == OPERAND_SUM && builds_frame(scan, value)) {
		scan->state.regs[GPR_SP] = plus(value, scan->memory.word_size);
		return return_early(scan);
	}
	/* The dynamic linker's resolver restores its frame pointer with a move. */
	scan->state.leaving |= insn->reg == GPR_SP && insn->operand.base == GPR_BX;
	assign(scan, insn->reg, value);
	return GO_ON;
}

static bool is_direct(const struct instruction *insn)
{
	return insn->operand.kind == OPERAND_SUM && insn->operand.base == GPR_IP;
}

static unsigned long destination(const struct scan *scan, const struct instruction *insn)
{
	unsigned long ip = scan->state.ip + insn->operand.displacement;

	return scan->memory.word_size == sizeof(u64) ? ip : (u32)ip;
}

static void note_call(struct scan_state *state)
{
	struct register_rule sp = state->regs[GPR_SP];

	if (sp.base != state->call_sp.base || sp.offset > state->call_sp.offset)
		state->call_sp = sp;
}

/* In 32-bit code: a system call through the vDSO, or the call and addition that find the GOT. */
static bool call_has_returned(struct scan *scan)
{
	const u8 *bytes;

	if (scan->memory.word_size != sizeof(u32))
		return false;
	if (fetch_code(&scan->memory, scan->state.ip, &bytes) > 1 &&
	    (bytes[0] == 0x05 || (bytes[0] == 0x81 && (bytes[1] & ~7) == 0xc0)))
		return true;
	return comes_after(scan, 0, CALL_VSYSCALL, sizeof(CALL_VSYSCALL) - 1);
}

/* An optimised USDT probe steps over the red zone and calls, and its callee steps back. */
static bool may_move_sp(struct scan *scan, const struct instruction *insn)
{
	return scan->memory.word_size == sizeof(u64) &&
	       comes_after(scan, insn->length, SKIP_RED_ZONE, sizeof(SKIP_RED_ZONE) - 1);
}

bool only_pushes(struct memory *memory, const struct instruction *call, unsigned long end)
{
	const u32 distance = call->operand.displacement;
	const u8 *bytes;

	if (!is_direct(call) || distance > LONGEST_SPECULATION_TRAP)
		return false;
	/* A retpoline calls over one trap or a loop, position-independent code over nothing. */
	return distance <= 1 ||
	       (fetch_code(memory, end, &bytes) > 1 && !memcmp(bytes, PAUSE, sizeof(PAUSE) - 1));
}

/* After `mov %reg,(%rsp)`, as in a retpoline, a return is a tail call through that register. */
static enum outcome return_or_jump(struct scan *scan, const struct instruction *insn)
{
	const u8 *store;

	if (scan->memory.kernel_frame ||
	    fetch_code(&scan->memory, scan->state.ip - insn->length - 3, &store) < 3 ||
	    store[0] != 0x89 || (store[1] & 0xc7) != 0x04 || store[2] != 0x24)
		return return_here(scan, insn->operand.displacement);
	pop(scan);
	return is_aligned_slot(scan, scan->state.regs[GPR_SP]) ? return_early(scan) : DEAD_END;
}

static enum outcome call(struct scan *scan, const struct instruction *insn)
{
	if (only_pushes(&scan->memory, insn, scan->state.ip))
		return push(scan, unknown) ?: go_to(scan, destination(scan, insn));

	if (scan->request.kind == CODE_FRAMED) {
		leave(scan);
		clobber(scan, ALL_REGISTERS & ~(BIT(GPR_SP) | BIT(GPR_FP)));
		return return_early(scan);
	}
	if (may_move_sp(scan, insn))
		return DEAD_END;
	clobber_caller_saved(scan);
	if (call_has_returned(scan))
		return GO_ON;
	scan->state.leaving = false;
	note_call(&scan->state);
	return GO_ON;
}

/* As a PLT stub does. In 32-bit code bx holds the address of the GOT. */
static bool jumps_through_got(const struct scan *scan, const struct instruction *insn)
{
	const struct operand *operand = &insn->operand;

	if (operand->kind != OPERAND_MEMORY || operand->index != GPR_NONE)
		return false;
	if (scan->memory.word_size == sizeof(u64))
		return operand->base == GPR_IP;
	return operand->base == GPR_NONE || (operand->base == GPR_BX && insn->length == 6);
}

/* The PLT's first stub pushes the GOT's previous word, after an entry has pushed its number. */
static bool enters_resolver(struct scan *scan, const struct instruction *insn)
{
	unsigned int size, word_size = scan->memory.word_size;
	s64 previous = (s64)insn->operand.displacement - word_size;
	struct instruction before;
	const u8 *bytes;

	size = fetch_code(&scan->memory, scan->state.ip - insn->length - GOT_PUSH_SIZE, &bytes);
	return decode_instruction(&before, bytes, size, word_size) && before.op == OP_PUSH &&
	       before.length == GOT_PUSH_SIZE && before.operand.base == insn->operand.base &&
	       before.operand.displacement ==
	       previous + (insn->operand.base == GPR_IP ? insn->length : 0);
}

/* The JVM's adapters move sp and jump by a register. Its virtual calls jump through memory. */
static enum outcome tail_call(struct scan *scan, const struct instruction *insn)
{
	const enum outcome outcome = return_early(scan);

	scan->origin.ends_early = insn->operand.kind != OPERAND_MEMORY ||
				  insn->operand.index != GPR_NONE;
	return outcome;
}

static enum outcome jump(struct scan *scan, const struct instruction *insn)
{
	if (is_direct(insn))
		return go_to(scan, destination(scan, insn));
	if (scan->request.kind == CODE_STUB)
		return push(scan, value_of(scan, &insn->operand)) ?: return_here(scan, 0);
	/* Anything else may be a switch. */
	if (!jumps_through_got(scan, insn))
		return scan->state.leaving ? tail_call(scan, insn) : DEAD_END;
	if (enters_resolver(scan, insn)) {
		pop(scan);
		pop(scan);
	}
	return return_early(scan);
}

static enum outcome execute(struct scan *scan, const struct instruction *insn)
{
	clobber(scan, insn->clobbers);
	switch (insn->op) {
	case OP_OTHER:
		/* A stub may correct the sp that it has saved. */
		if (!insn->added || scan->request.kind != CODE_STUB)
			return GO_ON;
		return store(scan, sum_of(scan, &insn->operand),
			     plus(value_of(scan, &insn->operand), insn->added));
	case OP_MOVE:
		return move(scan, insn);
	case OP_STORE:
		if (!(scan->request.tracked & BIT(insn->reg)))
			return GO_ON;
		return store(scan, sum_of(scan, &insn->operand), scan->state.regs[insn->reg]);
	case OP_PUSH:
		return push(scan, value_of(scan, &insn->operand));
	case OP_POP:
		assign(scan, insn->reg, pop(scan));
		/* Compilers drop arguments by popping them into other registers. */
		scan->state.leaving |= insn->reg == GPR_FP;
		return GO_ON;
	case OP_LEAVE:
		leave(scan);
		return GO_ON;
	case OP_CALL:
		return call(scan, insn);
	case OP_JUMP:
		return jump(scan, insn);
	case OP_BRANCH:
		branch(scan, destination(scan, insn));
		return GO_ON;
	case OP_RETURN:
		return return_or_jump(scan, insn);
	default:
		return DEAD_END;
	}
}

void scan_begin(struct scan *scan)
{
	struct scan_state *state = &scan->state;

	if (scan->request.after_call && !call_has_returned(scan))
		state->call_sp = state->regs[GPR_SP];
}

enum outcome scan_step(struct scan *scan)
{
	struct instruction insn;
	unsigned int size;
	const u8 *bytes;

	size = fetch_code(&scan->memory, scan->state.ip, &bytes);
	if (!decode_instruction(&insn, bytes, size, scan->memory.word_size))
		return DEAD_END;
	pass_instruction(scan, insn.length);
	return execute(scan, &insn);
}
