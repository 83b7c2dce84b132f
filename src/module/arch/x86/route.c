// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jumps and branches are certain. A call may never return, and the code after an indirect jump
 * may belong to another function, so routes are tried in order of how much of that they assume.
 * Only sp is followed here; a scan of the route finds the rest.
 */
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/string.h>

#include <arch/instruction.h>
#include <arch/route.h>

#define WORD 8
#define LARGEST_FRAME (1 << 24)
#define SEEN_PROBES 8
#define NOTRACK 0x3e
#define LOWER_SP_A_PAGE "\x48\x81\xec\x00\x10\x00\x00"
#define LONGEST_PROBE_LOOP 32
/* A function's rare parts are kept apart, side by side with those of other functions. */
#define NEAR 32768
#define BYTES_A_RANK 384
#define LINKS_A_DECODE 16

enum doubt { DOUBT_USED_CALL = 1, DOUBT_CALL = 2, DOUBT_CASE = 2, DOUBT_SUSPECT = 8 };

enum sign { SIGN_NONE, SIGN_USES_RESULT, SIGN_RAISES_SP, SIGN_PADDING };

enum progress { GO_ON, LEG_ENDS, ARRIVED };

/* The leg that is being followed. */
struct cursor {
	struct leg leg;
	unsigned int index;
	/* The instruction, and the address after it. */
	unsigned long ip, next;
	struct instruction insn;
	const u8 *bytes;
	bool after_addition;
};

/* A crowded table forgets, which only costs budget. */
static bool was_seen(struct route *route, s32 place, bool mark)
{
	u32 key = place ^ S32_MIN, hash = key * 0x9e3779b1 >> (32 - ROUTE_SEEN_BITS);
	unsigned int i;

	for (i = 0; i < SEEN_PROBES; i++) {
		u32 *entry = &route->seen[(hash + i) % ARRAY_SIZE(route->seen)];

		if (*entry == key)
			return true;
		if (!*entry) {
			*entry = mark ? key : 0;
			break;
		}
	}
	return false;
}

/* A search for an address tries what is near it first. */
static unsigned int rank_of(const struct route_request *request, const struct leg *leg)
{
	s64 distance = request->goal - request->origin - leg->start;

	if (!request->goal || request->to_body)
		return leg->doubt;
	distance = distance < 0 ? -distance : distance;
	return min(leg->doubt + distance / BYTES_A_RANK, ROUTE_DOUBTS - 1LL);
}

static void queue(struct route *route, struct leg leg)
{
	unsigned int index = route->leg_count, rank = rank_of(&route->request, &leg);

	if (index == ROUTE_LEGS || leg.doubt >= ROUTE_DOUBTS || was_seen(route, leg.start, false))
		return;
	route->leg_count++;
	leg.next = 0;
	route->legs[index] = leg;
	if (route->queues[rank].first)
		route->legs[route->queues[rank].last].next = index;
	else
		route->queues[rank].first = index;
	route->queues[rank].last = index;
	route->rank = min(route->rank, rank);
}

static struct leg leg_to(const struct route *route, const struct cursor *at, unsigned long ip)
{
	struct leg leg = at->leg;

	leg.from = at->ip - route->request.origin;
	leg.start = ip - route->request.origin;
	leg.previous = at->index;
	leg.is_case = false;
	return leg;
}

static void move_sp(struct leg *leg, s32 amount)
{
	if (amount < -LARGEST_FRAME || amount > LARGEST_FRAME ||
	    leg->sp < -LARGEST_FRAME || leg->sp > LARGEST_FRAME)
		leg->sp_lost = true;
	else
		leg->sp += amount;
	leg->sp_rose = amount > 0;
	leg->has_arguments &= !leg->sp_rose;
	leg->pushed = false;
}

static bool is_aligned(s32 sp)
{
	return !(sp % STACK_ALIGNMENT);
}

/* What the instruction at @ip, after a call, says about whether the callee returns. */
static enum sign sign_after_call(struct memory *memory, unsigned long ip)
{
	const u8 *bytes;

	if (fetch_code(memory, ip, &bytes) < 4)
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
		return bytes[1] == 0x1f ? SIGN_PADDING : SIGN_NONE;
	case 0x66:
		return bytes[1] == 0x0f && bytes[2] != 0x1f ? SIGN_NONE : SIGN_PADDING;
	case 0x90:
		return SIGN_PADDING;
	default:
		return SIGN_NONE;
	}
}

static enum doubt doubt_of_call(const struct leg *leg, enum sign sign)
{
	if (sign == SIGN_USES_RESULT)
		return DOUBT_USED_CALL;
	if (sign == SIGN_PADDING || leg->apart || (leg->pushed && sign != SIGN_RAISES_SP))
		return DOUBT_SUSPECT;
	return DOUBT_CALL;
}

static void pass_call(struct route *route, struct memory *memory, const struct cursor *at)
{
	struct leg leg = leg_to(route, at, at->next);
	enum sign sign = sign_after_call(memory, at->next);

	if (!leg.sp_lost) {
		/* From an aligned sp, pushes are arguments and not a prologue. */
		leg.has_arguments |= sign != SIGN_USES_RESULT && leg.pushed &&
				     leg.sp < leg.call_sp && is_aligned(leg.call_sp);
		/* Running into the next function shifts the alignment by a word. */
		if (route->request.goal || leg.guessed ? !is_aligned(leg.sp) :
		    leg.called && !is_aligned(leg.sp - leg.call_sp))
			return;
		if (!leg.called || leg.sp > leg.call_sp)
			leg.call_sp = leg.sp;
		leg.called = true;
	}
	/* The way through a large function may pass any number of calls. */
	if (!route->request.goal || doubt_of_call(&leg, sign) == DOUBT_SUSPECT)
		leg.doubt += doubt_of_call(&leg, sign);
	leg.adrift |= sign != SIGN_USES_RESULT;
	leg.sp_rose = false;
	leg.pushed = false;
	queue(route, leg);
}

static void take_jump(struct route *route, const struct cursor *at)
{
	s32 distance = at->insn.operand.displacement;
	struct leg leg = leg_to(route, at, at->next + distance);

	if (distance < -NEAR || distance > NEAR) {
		leg.apart = leg.start < -NEAR || leg.start > NEAR;
		/* Those parts lie below the others, and this one's end may have been passed. */
		if (leg.adrift && leg.apart && !leg.sp_rose && distance > 0)
			return;
	}
	queue(route, leg);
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

static enum progress leave_function(const struct route *route, const struct leg *leg)
{
	if (route->request.goal)
		return LEG_ENDS;
	if (leg->sp_lost)
		return ARRIVED;
	if ((leg->called && leg->sp <= leg->call_sp) || (leg->guessed && is_aligned(leg->sp)))
		return LEG_ENDS;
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
	return at->leg.sp_lost ? at->leg.sp_rose : !is_aligned(at->leg.sp);
}

static enum progress jump(struct route *route, const struct cursor *at)
{
	struct leg leg;

	if (at->insn.operand.kind == OPERAND_SUM && at->insn.operand.base == GPR_IP) {
		take_jump(route, at);
		return LEG_ENDS;
	}
	if (is_tail_call(at))
		return leave_function(route, &at->leg);
	if (route->request.to_body)
		return ARRIVED;

	leg = leg_to(route, at, at->next);
	leg.is_case = true;
	leg.guessed = true;
	leg.adrift = true;
	leg.doubt += leg.apart ? DOUBT_SUSPECT : DOUBT_CASE;
	queue(route, leg);
	return LEG_ENDS;
}

static void set_sp(struct leg *leg, const struct operand *value)
{
	if (value->kind == OPERAND_SUM && value->base == GPR_SP && value->index == GPR_NONE) {
		move_sp(leg, value->displacement);
	} else {
		leg->sp_lost = true;
		move_sp(leg, WORD);
	}
}

static bool puts_data_in_fp(const struct instruction *insn)
{
	return insn->clobbers & BIT(GPR_FP) ||
	       (insn->op == OP_MOVE && insn->reg == GPR_FP && insn->operand.base != GPR_SP &&
		insn->operand.base != GPR_FP);
}

static enum progress follow_instruction(struct route *route, struct memory *memory,
					struct cursor *at)
{
	struct leg *leg = &at->leg;

	if (at->insn.clobbers & BIT(GPR_SP)) {
		leg->sp_lost = true;
		leg->sp_rose = false;
	}
	route->fp_is_data |= !leg->adrift && puts_data_in_fp(&at->insn);
	/* Nothing takes the arguments off the stack after a call that never returns. */
	if (leg->has_arguments && at->insn.op >= OP_JUMP)
		return LEG_ENDS;
	switch (at->insn.op) {
	case OP_OTHER:
	case OP_STORE:
		return GO_ON;
	case OP_MOVE:
		if (at->insn.reg == GPR_SP)
			set_sp(leg, &at->insn.operand);
		return GO_ON;
	case OP_PUSH:
		move_sp(leg, -WORD);
		leg->pushed = true;
		return GO_ON;
	case OP_LEAVE:
		leg->sp_lost = true;
		fallthrough;
	case OP_POP:
		move_sp(leg, WORD);
		return GO_ON;
	case OP_CALL:
		if (route->request.to_body)
			return ARRIVED;
		if (at->next == route->request.goal)
			return GO_ON;
		pass_call(route, memory, at);
		return LEG_ENDS;
	case OP_BRANCH:
		leg->sp_looped |= closes_probe_loop(memory, at);
		leg->sp_lost |= leg->sp_looped;
		take_jump(route, at);
		return was_seen(route, at->next - route->request.origin, true) ? LEG_ENDS : GO_ON;
	case OP_JUMP:
		return jump(route, at);
	case OP_RETURN:
		return leave_function(route, leg);
	default:
		return LEG_ENDS;
	}
}

/* As a switch adds its table's address to an entry. */
static bool adds_registers(const struct cursor *at)
{
	return at->insn.length == 3 && (at->bytes[0] & 0xf8) == 0x48 && at->bytes[1] == 0x01;
}

static bool follow_leg(struct route *route, struct memory *memory, unsigned int index,
		       unsigned int *budget)
{
	struct cursor at = { .leg = route->legs[index], .index = index };
	enum progress progress = GO_ON;
	unsigned int size;

	for (at.next = route->request.origin + at.leg.start; progress == GO_ON;) {
		bool addition;

		at.ip = at.next;
		if (at.ip == route->request.goal && at.ip) {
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
		progress = follow_instruction(route, memory, &at);
		at.after_addition = addition;
	}
	route->end = at.ip;
	route->last = at.leg;
	return progress == ARRIVED;
}

void route_begin(struct route *route, struct memory *memory)
{
	const struct route_request *request = &route->request;

	memset(route->queues, 0, sizeof(route->queues));
	memset(route->seen, 0, sizeof(route->seen));
	route->leg_count = 1;
	route->rank = 0;
	if (request->may_not_return && sign_after_call(memory, request->origin) != SIGN_USES_RESULT)
		return;
	queue(route, (struct leg){
		.sp = request->sp, .call_sp = request->sp, .called = request->after_call,
	});
}

/* Only legs that have left their queues are on a route. Returns their number. */
static unsigned int link_route(struct route *route, unsigned int last)
{
	unsigned int index, next = 0, count = 0;

	for (index = last; index; next = index, index = route->legs[index].previous, count++)
		route->legs[index].next = next;
	return count;
}

bool route_next(struct route *route, struct memory *memory, unsigned int *budget)
{
	while (*budget && route->rank < ROUTE_DOUBTS) {
		unsigned int index = route->queues[route->rank].first;

		if (!index) {
			route->rank++;
			continue;
		}
		route->queues[route->rank].first = route->legs[index].next;
		if (!was_seen(route, route->legs[index].start, true) &&
		    follow_leg(route, memory, index, budget)) {
			unsigned int cost = link_route(route, index) / LINKS_A_DECODE;

			*budget -= min(*budget, cost);
			return true;
		}
	}
	return false;
}
