// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes a scan through one A64 instruction. x30 is live exactly if a return uses it before anything
 * changes it. A call does, so a path that falls from a call into another function finds nothing.
 */
#include <arch/instruction.h>
#include <callchain_fix/scan_steps.h>

#define WORD ((int)sizeof(u64))
#define A64_LOAD_CALL_NUMBER(number) (0xd2800008 | (number) << 5)
#define A64_AUTIASP 0xd50323bf
#define A64_AUTIA1716 0xd503219f
/* stp x16, x30, [sp, #-16]!, which begins the PLT's first stub, and how far before its jump. */
#define A64_PUSH_FOR_RESOLVER 0xa9bf7bf0
#define RESOLVER_PUSH_DISTANCE 4

/* The one that lies @distance instructions before the one that is being executed. */
static u32 earlier(struct scan *scan, unsigned int distance)
{
	return fetch_instruction(&scan->memory, scan->state.ip - (distance + 1) * INSTRUCTION_SIZE);
}

/* Whether @word prepares exit, exit_group or rt_sigreturn, after which the next function lies. */
static bool loads_last_call(u32 word)
{
	return word == A64_LOAD_CALL_NUMBER(93) || word == A64_LOAD_CALL_NUMBER(94) ||
	       word == A64_LOAD_CALL_NUMBER(139);
}

static struct register_rule value_in(const struct scan *scan, unsigned int reg)
{
	return reg < GPR_COUNT ? scan->state.regs[reg] : unknown;
}

static bool is_tracked(const struct scan *scan, unsigned int reg)
{
	return reg < GPR_COUNT && scan->request.tracked & BIT(reg);
}

/* The function's frame reaches at least to @top. */
static enum outcome return_to(struct scan *scan, struct register_rule target,
			      struct register_rule top)
{
	if (target.base == GPR_NONE)
		return DEAD_END;
	scan->target = target;
	if (target.loaded)
		scan->slot = (struct register_rule){ .base = target.base, .offset = target.offset };
	else if (top.base < GPR_COUNT)
		scan->slot = plus(top, -WORD);
	else
		scan->slot = (struct register_rule){ .base = GPR_SP, .offset = -WORD };
	return FOUND;
}

/* The rest of the function is not read, so where its frame ends stays unknown. */
static enum outcome return_through(struct scan *scan, struct register_rule record)
{
	struct register_rule target = load(scan, plus(record, WORD)), fp = load(scan, record);

	clobber(scan, ALL_REGISTERS);
	scan->state.regs[GPR_FP] = fp;
	/* A tracer's stub builds a second record, for the function that it goes back to. */
	if (scan->request.kind == CODE_STUB && fp.base == GPR_SP && !fp.loaded) {
		scan->state.regs[GPR_LINK] = load(scan, plus(fp, WORD));
		scan->state.regs[GPR_FP] = load(scan, fp);
	}
	return return_to(scan, target, plus(record, 2 * WORD));
}

/* Whether the frame pointer is being set to @record, a frame record on the stack. */
static bool builds_frame(const struct scan *scan, struct register_rule record)
{
	const struct register_rule *regs = scan->state.regs;

	if (scan->request.kind == CODE_FRAMED)
		return is_on_stack(record);
	/* Code without frames may point the register at a buffer, but not at its own copy. */
	return !scan->memory.kernel_frame && regs[GPR_LINK].base == GPR_LINK &&
	       regs[GPR_FP].base == GPR_FP && same(load(scan, record), regs[GPR_FP]) &&
	       same(load(scan, plus(record, WORD)), regs[GPR_LINK]);
}

static enum outcome move(struct scan *scan, const struct instruction *insn)
{
	struct register_rule value = plus(value_in(scan, insn->base), insn->offset);

	if (insn->reg == GPR_FP && insn->base == GPR_SP && builds_frame(scan, value))
		return return_through(scan, value);
	assign(scan, insn->reg, is_tracked(scan, insn->reg) ? value : unknown);
	return GO_ON;
}

static enum outcome transfer(struct scan *scan, enum operation op, unsigned int reg,
			     struct register_rule address)
{
	if (op == OP_STORE)
		return is_tracked(scan, reg) ? store(scan, address, scan->state.regs[reg]) : GO_ON;
	assign(scan, reg, is_tracked(scan, reg) ? load(scan, address) : unknown);
	scan->state.leaving |= reg == GPR_LINK;
	return GO_ON;
}

static enum outcome load_or_store(struct scan *scan, const struct instruction *insn)
{
	struct register_rule address = plus(value_in(scan, insn->base), insn->offset);

	return transfer(scan, insn->op, insn->reg, address) ?:
	       transfer(scan, insn->op, insn->second, plus(address, WORD));
}

static enum outcome call(struct scan *scan)
{
	/* The tracer gives x30 back. */
	if (scan->memory.kernel_frame && earlier(scan, 1) == A64_KEEP_PARENT)
		return GO_ON;
	if (scan->request.kind != CODE_COMPILED)
		return return_through(scan, scan->state.regs[GPR_FP]);
	clobber(scan, CALLER_SAVED);
	scan->state.leaving = false;
	return GO_ON;
}

/* A jump by register is a switch, unless a linker's stub or an epilogue leads up to it. */
static bool is_tail_call(struct scan *scan, unsigned int reg)
{
	u32 word = earlier(scan, 1);
	struct instruction before = decode_instruction(word);

	if (scan->state.leaving || word == A64_AUTIASP)
		return true;
	if (reg != GPR_16 && reg != GPR_17)
		return false;
	return word == A64_AUTIA1716 ||
	       (before.op == OP_MOVE && (before.reg == GPR_16 || before.reg == GPR_SP)) ||
	       (before.op == OP_LOAD && before.base == GPR_SP && before.second == GPR_LINK);
}

static enum outcome jump_by_register(struct scan *scan, unsigned int reg)
{
	struct register_rule *regs = scan->state.regs, target = regs[GPR_LINK];

	if (scan->request.kind == CODE_STUB) {
		/* To another tracer's stub, which is entered as this one was. */
		regs[GPR_LINK] = regs[GPR_PARENT];
		return return_to(scan, target, regs[GPR_SP]);
	}
	if (reg != GPR_LINK && !is_tail_call(scan, reg))
		return DEAD_END;
	if (reg == GPR_17 && earlier(scan, RESOLVER_PUSH_DISTANCE) == A64_PUSH_FOR_RESOLVER)
		regs[GPR_SP] = plus(regs[GPR_SP], 2 * WORD);
	clobber(scan, CALLER_SAVED);
	scan->origin.ends_early = true;
	return return_to(scan, target, regs[GPR_SP]);
}

static enum outcome execute(struct scan *scan, u32 word, const struct instruction *insn)
{
	unsigned long destination = scan->state.ip - INSTRUCTION_SIZE + insn->offset;

	switch (insn->op) {
	case OP_OTHER:
		return GO_ON;
	case OP_MOVE:
		return move(scan, insn);
	case OP_LOAD:
	case OP_STORE:
		return load_or_store(scan, insn);
	case OP_CALL:
		return call(scan);
	case OP_JUMP:
		return insn->reg == GPR_NONE ? go_to(scan, destination) :
					       jump_by_register(scan, insn->reg);
	case OP_BRANCH:
		branch(scan, destination);
		return GO_ON;
	case OP_RETURN:
		if (insn->reg != GPR_LINK && is_call_by_return(earlier(scan, 1), word))
			return call(scan);
		return return_to(scan, scan->state.regs[insn->reg], scan->state.regs[GPR_SP]);
	case OP_SYSTEM_CALL:
		return loads_last_call(earlier(scan, 1)) ? DEAD_END : GO_ON;
	default:
		return DEAD_END;
	}
}

void scan_begin(struct scan *scan)
{
	if (scan->request.after_call ||
	    (!scan->memory.kernel_frame && loads_last_call(earlier(scan, 1)) &&
	     decode_instruction(earlier(scan, 0)).op == OP_SYSTEM_CALL))
		scan->state.regs[GPR_LINK] = unknown;
}

enum outcome scan_step(struct scan *scan)
{
	u32 word = fetch_instruction(&scan->memory, scan->state.ip);
	struct instruction insn = decode_instruction(word);
	enum outcome outcome;

	pass_instruction(scan, INSTRUCTION_SIZE);
	clobber(scan, insn.clobbers);
	outcome = execute(scan, word, &insn);
	if (insn.advance)
		assign(scan, insn.base, plus(scan->state.regs[insn.base], insn.advance));
	return outcome;
}
