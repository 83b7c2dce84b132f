// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jumps and branches are certain. A call may never return, and the code after an indirect jump
 * may belong to another function, so paths are tried in order of how much of that they assume.
 * Only sp is followed here; a scan of the path finds the rest.
 */
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/string.h>

#include <arch/instruction.h>
#include <callchain_fix/path_search.h>

#define WORD 8
#define LARGEST_FRAME (1 << 24)
#define SEEN_PROBES 8
#define NOTRACK 0x3e
#define LOWER_SP_A_PAGE "\x48\x81\xec\x00\x10\x00\x00"
#define LONGEST_PROBE_LOOP 32
/* A function's .cold part lies further away than this, among those of other functions. */
#define NEAR 32768
#define BYTES_A_RANK 384
#define LINKS_A_DECODE 16

enum path_cost { COST_USED_CALL = 1, COST_CALL = 2, COST_CASE = 2, COST_SUSPECT = 8 };

enum sign { SIGN_NONE, SIGN_USES_RESULT, SIGN_RAISES_SP, SIGN_PADDING };

enum progress { GO_ON, BLOCK_ENDS, ARRIVED };

/* The block that is being followed. */
struct cursor {
	struct block block;
	unsigned int index;
	/* The instruction, and the address after it. */
	unsigned long ip, next;
	struct instruction insn;
	const u8 *bytes;
	bool after_addition;
};

/* A crowded table forgets, which only costs budget. */
static bool was_seen(struct path_search *search, s32 place, bool remember)
{
	u32 key = place ^ S32_MIN, hash = key * 0x9e3779b1 >> (32 - PATH_SEEN_BITS);
	unsigned int i;

	for (i = 0; i < SEEN_PROBES; i++) {
		u32 *entry = &search->seen[(hash + i) % ARRAY_SIZE(search->seen)];

		if (*entry == key)
			return true;
		if (!*entry) {
			*entry = remember ? key : 0;
			break;
		}
	}
	return false;
}

/* A search for an address tries what is near it first. */
static unsigned int rank_of(const struct path_request *request, const struct block *block)
{
	s64 distance = request->goal - request->origin - block->start;

	if (!request->goal || request->to_body)
		return block->cost;
	distance = distance < 0 ? -distance : distance;
	return min(block->cost + distance / BYTES_A_RANK, PATH_COSTS - 1LL);
}

static void queue(struct path_search *search, struct block block)
{
	unsigned int index = search->block_count, rank = rank_of(&search->request, &block);

	if (index == PATH_BLOCKS || block.cost >= PATH_COSTS ||
	    was_seen(search, block.start, false))
		return;
	search->block_count++;
	block.next = 0;
	search->blocks[index] = block;
	if (search->queues[rank].first)
		search->blocks[search->queues[rank].last].next = index;
	else
		search->queues[rank].first = index;
	search->queues[rank].last = index;
	search->rank = min(search->rank, rank);
}

static struct block block_to(const struct path_search *search, const struct cursor *at,
			     unsigned long ip)
{
	struct block block = at->block;

	block.from = at->ip - search->request.origin;
	block.start = ip - search->request.origin;
	block.previous = at->index;
	block.is_case = false;
	return block;
}

static void move_sp(struct block *block, s32 amount)
{
	if (amount < -LARGEST_FRAME || amount > LARGEST_FRAME ||
	    block->sp < -LARGEST_FRAME || block->sp > LARGEST_FRAME)
		block->sp_lost = true;
	else
		block->sp += amount;
	block->sp_rose = amount > 0;
	block->has_arguments &= !block->sp_rose;
	block->pushed = false;
}

static bool is_aligned(s32 sp)
{
	return !(sp % STACK_ALIGNMENT);
}

/* The JVM follows each call with a long no-op that holds a number, where padding holds 0. */
static bool marks_call(const u8 *nop, unsigned int size)
{
	return size > 8 && nop[2] == 0x84 && (nop[4] || nop[5]);
}

/* What the instruction at @ip, after a call, says about whether the callee returns. */
static enum sign sign_after_call(struct memory *memory, unsigned long ip)
{
	const u8 *bytes;
	const unsigned int size = fetch_code(memory, ip, &bytes);

	if (size < 4)
		return SIGN_NONE;
	/* Any REX prefix but one that extends ModRM.reg. */
	bytes += (*bytes & 0xf4) == 0x40;
	switch (bytes[0]) {
	case 0x58 ... 0x5f:
		return SIGN_RAISES_SP;
	case 0x83:
		/* cmp with ax, and add to sp */
		return bytes[1] == 0xf8 ? SIGN_USES_RESULT :
		       bytes[1] == 0xc4 ? SIGN_RAISES_SP : SIGN_NONE;
	case 0x84 ... 0x85:
	case 0x88 ... 0x89:
		/* test and mov, from ax */
		return bytes[1] & 0x38 ? SIGN_NONE : SIGN_USES_RESULT;
	case 0x0f:
		return bytes[1] == 0x1f && !marks_call(bytes, size) ? SIGN_PADDING : SIGN_NONE;
	case 0x66:
		return bytes[1] == 0x0f && bytes[2] != 0x1f ? SIGN_NONE : SIGN_PADDING;
	case 0x90:
		return SIGN_PADDING;
	default:
		return SIGN_NONE;
	}
}

static enum path_cost cost_of_call(const struct block *block, enum sign sign)
{
	if (sign == SIGN_USES_RESULT)
		return COST_USED_CALL;
	if (sign == SIGN_PADDING || block->in_cold_part ||
	    (block->pushed && sign != SIGN_RAISES_SP))
		return COST_SUSPECT;
	return COST_CALL;
}

static void pass_call(struct path_search *search, struct memory *memory, const struct cursor *at)
{
	struct block block = block_to(search, at, at->next);
	enum sign sign = sign_after_call(memory, at->next);

	if (!block.sp_lost) {
		/* From an aligned sp, pushes are arguments and not a prologue. */
		block.has_arguments |= sign != SIGN_USES_RESULT && block.pushed &&
				     block.sp < block.call_sp && is_aligned(block.call_sp);
		/* Running into the next function shifts the alignment by a word. */
		if (search->request.goal || block.guessed ? !is_aligned(block.sp) :
		    block.called && !is_aligned(block.sp - block.call_sp))
			return;
		if (!block.called || block.sp > block.call_sp)
			block.call_sp = block.sp;
		block.called = true;
	}
	/* The way through a large function may pass any number of calls. */
	if (!search->request.goal || cost_of_call(&block, sign) == COST_SUSPECT)
		block.cost += cost_of_call(&block, sign);
	block.past_call |= sign != SIGN_USES_RESULT;
	block.sp_rose = false;
	block.pushed = false;
	queue(search, block);
}

static void take_jump(struct path_search *search, const struct cursor *at)
{
	s32 distance = at->insn.operand.displacement;
	struct block block = block_to(search, at, at->next + distance);

	if (distance < -NEAR || distance > NEAR) {
		block.in_cold_part = block.start < -NEAR || block.start > NEAR;
		/* .cold parts lie below the others, and this one's end may have been passed. */
		if (block.past_call && block.in_cold_part && !block.sp_rose && distance > 0)
			return;
	}
	queue(search, block);
}

/* Compilers touch each page of a large frame in a loop. */
static bool closes_probe_loop(struct memory *memory, const struct cursor *at)
{
	const unsigned int size = sizeof(LOWER_SP_A_PAGE) - 1;
	s32 distance = at->insn.operand.displacement;
	const u8 *bytes;

	return distance < 0 && distance >= -LONGEST_PROBE_LOOP &&
	       fetch_code(memory, at->next + distance, &bytes) >= size &&
	       !memcmp(bytes, LOWER_SP_A_PAGE, size);
}

static enum progress leave_function(const struct path_search *search, const struct block *block)
{
	if (search->request.goal)
		return BLOCK_ENDS;
	if (block->sp_lost)
		return ARRIVED;
	/* Only a wrapper calls with its return address at sp, which is then not aligned. */
	if ((block->called && block->sp < block->call_sp + is_aligned(block->sp)) ||
	    (block->guessed && is_aligned(block->sp)))
		return BLOCK_ENDS;
	return ARRIVED;
}

static bool is_tail_call(const struct cursor *at)
{
	const struct operand *target = &at->insn.operand;

	if (target->base == GPR_IP)
		return true;
	if (at->bytes[0] == NOTRACK || at->after_addition ||
	    (target->base == GPR_NONE && target->index != GPR_NONE))
		return false;
	/* With sp aligned, no return address is there. */
	return at->block.sp_lost ? at->block.sp_rose : !is_aligned(at->block.sp);
}

static enum progress jump(struct path_search *search, const struct cursor *at)
{
	struct block block;

	if (at->insn.operand.kind == OPERAND_SUM && at->insn.operand.base == GPR_IP) {
		take_jump(search, at);
		return BLOCK_ENDS;
	}
	if (is_tail_call(at))
		return leave_function(search, &at->block);
	if (search->request.to_body)
		return ARRIVED;

	block = block_to(search, at, at->next);
	block.is_case = true;
	block.guessed = true;
	block.past_call = true;
	block.cost += block.in_cold_part ? COST_SUSPECT : COST_CASE;
	queue(search, block);
	return BLOCK_ENDS;
}

static void set_sp(struct block *block, const struct operand *value)
{
	if (value->kind == OPERAND_SUM && value->base == GPR_SP && value->index == GPR_NONE) {
		move_sp(block, value->displacement);
	} else {
		block->sp_lost = true;
		move_sp(block, WORD);
	}
}

static bool puts_data_in_fp(const struct instruction *insn)
{
	return insn->clobbers & BIT(GPR_FP) ||
	       (insn->op == OP_MOVE && insn->reg == GPR_FP && insn->operand.base != GPR_SP &&
		insn->operand.base != GPR_FP);
}

static enum progress follow_instruction(struct path_search *search, struct memory *memory,
					struct cursor *at)
{
	struct block *block = &at->block;

	if (at->insn.clobbers & BIT(GPR_SP)) {
		block->sp_lost = true;
		block->sp_rose = false;
	}
	search->fp_is_data |= !block->past_call && puts_data_in_fp(&at->insn);
	/* Nothing takes the arguments off the stack after a call that never returns. */
	if (block->has_arguments && at->insn.op >= OP_JUMP)
		return BLOCK_ENDS;
	switch (at->insn.op) {
	case OP_OTHER:
	case OP_STORE:
		return GO_ON;
	case OP_MOVE:
		if (at->insn.reg == GPR_SP)
			set_sp(block, &at->insn.operand);
		return GO_ON;
	case OP_PUSH:
		move_sp(block, -WORD);
		block->pushed = true;
		return GO_ON;
	case OP_LEAVE:
		block->sp_lost = true;
		fallthrough;
	case OP_POP:
		move_sp(block, WORD);
		return GO_ON;
	case OP_CALL:
		if (only_pushes(memory, &at->insn, at->next)) {
			move_sp(block, -WORD);
			take_jump(search, at);
			return BLOCK_ENDS;
		}
		if (search->request.to_body)
			return ARRIVED;
		if (at->next == search->request.goal)
			return GO_ON;
		pass_call(search, memory, at);
		return BLOCK_ENDS;
	case OP_BRANCH:
		block->sp_looped |= closes_probe_loop(memory, at);
		block->sp_lost |= block->sp_looped;
		take_jump(search, at);
		return was_seen(search, at->next - search->request.origin, true) ? BLOCK_ENDS :
		       GO_ON;
	case OP_JUMP:
		return jump(search, at);
	case OP_RETURN:
		return leave_function(search, block);
	default:
		return BLOCK_ENDS;
	}
}

/* As a switch adds its table's address to an entry. */
static bool adds_registers(const struct cursor *at)
{
	return at->insn.length == 3 && (at->bytes[0] & 0xf8) == 0x48 && at->bytes[1] == 0x01;
}

static bool follow_block(struct path_search *search, struct memory *memory, unsigned int index,
		       unsigned int *budget)
{
	struct cursor at = { .block = search->blocks[index], .index = index };
	enum progress progress = GO_ON;
	unsigned int size;

	for (at.next = search->request.origin + at.block.start; progress == GO_ON;) {
		bool addition;

		at.ip = at.next;
		if (at.ip == search->request.goal && at.ip) {
			progress = ARRIVED;
			break;
		}
		if (!*budget)
			return false;
		--*budget;
		size = fetch_code(memory, at.ip, &at.bytes);
		if (!decode_instruction(&at.insn, at.bytes, size, WORD))
			return false;
		at.next += at.insn.length;
		addition = adds_registers(&at);
		progress = follow_instruction(search, memory, &at);
		at.after_addition = addition;
	}
	search->end = at.ip;
	search->last = at.block;
	return progress == ARRIVED;
}

void path_search_begin(struct path_search *search, struct memory *memory)
{
	const struct path_request *request = &search->request;

	memset(search->queues, 0, sizeof(search->queues));
	memset(search->seen, 0, sizeof(search->seen));
	search->block_count = 1;
	search->rank = 0;
	if (request->may_not_return && sign_after_call(memory, request->origin) != SIGN_USES_RESULT)
		return;
	queue(search, (struct block){
		.sp = request->sp, .call_sp = request->sp, .called = request->after_call,
	});
}

/* Only blocks that have left their queues are on a path. Returns their number. */
static unsigned int link_path(struct path_search *search, unsigned int last)
{
	unsigned int index, next = 0, count = 0;

	for (index = last; index; next = index, index = search->blocks[index].previous, count++)
		search->blocks[index].next = next;
	return count;
}

bool path_search_next(struct path_search *search, struct memory *memory, unsigned int *budget)
{
	while (*budget && search->rank < PATH_COSTS) {
		unsigned int index = search->queues[search->rank].first;

		if (!index) {
			search->rank++;
			continue;
		}
		search->queues[search->rank].first = search->blocks[index].next;
		if (!was_seen(search, search->blocks[index].start, true) &&
		    follow_block(search, memory, index, budget)) {
			unsigned int cost = link_path(search, index) / LINKS_A_DECODE;

			*budget -= min(*budget, cost);
			return true;
		}
	}
	return false;
}
