// SPDX-License-Identifier: GPL-2.0-only
/*
 * A rule comes from a scan along one path: on to the function's return, or else from its
 * prologue to the frame's address. It rests on the bytes of that path and on no others.
 */
#include <linux/kernel.h>

#include <arch/code.h>
#include <callchain_fix/find_rule.h>
#include <callchain_fix/path_search.h>
#include <callchain_fix/scan_steps.h>

#define WORD 8
#define HALT 0xf4
#define FUNCTION_ALIGNMENT 16
#define MAX_PROLOGUES 3
/* Clearing a search's tables, in instructions decoded. */
#define SEARCH_COST 32
#define STORES_A_DECODE 8
/* The parts of the budget that are kept for the prologue, and for a guess from it. */
#define PROLOGUE_BUDGET (SEARCH_BUDGET / 2)
#define GUESS_BUDGET 192

struct pattern {
	u8 size, bytes[7];
};

/* A landing pad, a push of a register that is preserved or of ax, and a subtraction from sp. */
static const struct pattern beginnings[] = {
	{ 4, { 0xf3, 0x0f, 0x1e, 0xfa } }, { 1, { 0x53 } }, { 1, { 0x55 } }, { 1, { 0x50 } },
	{ 2, { 0x41, 0x54 } }, { 2, { 0x41, 0x55 } }, { 2, { 0x41, 0x56 } }, { 2, { 0x41, 0x57 } },
	{ 3, { 0x48, 0x83, 0xec } }, { 3, { 0x48, 0x81, 0xec } },
};

/* A return, traps, the ends of the no-ops that pad functions, and the zeroes between sections. */
static const struct pattern endings[] = {
	{ 1, { 0xc3 } }, { 1, { 0xcc } }, { 2, { 0x0f, 0x0b } }, { 1, { 0x90 } },
	{ 3, { 0x0f, 0x1f, 0 } }, { 4, { 0x0f, 0x1f, 0x40, 0 } }, { 5, { 0x0f, 0x1f, 0x44, 0, 0 } },
	{ 7, { 0x0f, 0x1f, 0x80, 0, 0, 0, 0 } }, { 7, { 0x1f, 0x84, 0, 0, 0, 0, 0 } },
	{ 7, { 0 } },
};

static bool may_begin_function(const u8 *at)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(beginnings); i++)
		if (*at == *beginnings[i].bytes &&
		    !memcmp(at, beginnings[i].bytes, beginnings[i].size))
			break;
	if (i == ARRAY_SIZE(beginnings))
		return false;
	for (i = 0; i < ARRAY_SIZE(endings); i++)
		if (!memcmp(at - endings[i].size, endings[i].bytes, endings[i].size))
			return true;
	/* A call or a jump with four bytes of distance, or a jump with one. */
	return (at[-5] | 1) == 0xe9 || at[-2] == 0xeb;
}

/* The nearest likely entry below @ip and within reach, or 0. */
static unsigned long previous_entry(struct scan *scan, unsigned long ip)
{
	const unsigned long lowest = scan->request.ip - PROLOGUE_REACH;
	const u8 *bytes;

	for (ip = (ip - 1) & -FUNCTION_ALIGNMENT; ip >= lowest; ip -= FUNCTION_ALIGNMENT) {
		if (!(ip % CODE_LINE)) {
			if (scan->request.budget <= GUESS_BUDGET)
				break;
			scan->request.budget--;
		}
		if (fetch_code(&scan->memory, ip - CODE_BEFORE, &bytes) < LONGEST_INSTRUCTION)
			break;
		if (may_begin_function(bytes + CODE_BEFORE))
			return ip;
	}
	return 0;
}

/* The bytes may have changed since the search, so each turn of the path is checked. */
static bool scan_path(struct scan *scan, const struct path_search *search, unsigned int reserve)
{
	const struct block *next = &search->blocks[search->blocks[1].next];
	const unsigned long origin = search->request.origin;
	struct scan_state *state = &scan->state;

	scan_reset(scan);
	state->ip = origin;
	while (scan->request.budget > reserve) {
		/* A load searches the stores. */
		unsigned int cost = 1 + state->stores / STORES_A_DECODE;
		bool is_last = next == search->blocks;
		unsigned long ip = state->ip;
		enum outcome outcome;

		if (is_last && ip == search->end && search->request.goal)
			return true;
		scan->request.budget -= min(scan->request.budget, cost);
		scan->pending_count = 0;
		scan->run_count = 0;
		go_to(scan, ip);
		/* The search has told tail calls from switches. */
		state->leaving = is_last && ip == search->end;
		outcome = scan_step(scan);
		if (outcome == FOUND)
			return !search->request.goal;

		if (!is_last && ip == origin + next->from) {
			if (scan->pending_count)
				state->ip = scan->pending[0].ip;
			if (state->ip != origin + next->start)
				return false;
			if (next->is_case)
				outcome = GO_ON;
			next = &search->blocks[next->next];
		}
		if (outcome != GO_ON)
			return false;
	}
	return false;
}

static struct register_rule initial(unsigned int reg)
{
	return register_plus(reg, 0);
}

static bool is_entry_sp_plus(struct register_rule value)
{
	return value.base == GPR_SP && !value.loaded;
}

/* Where the scanned code has first saved @reg, by the sp at its start. */
static struct register_rule home_of(const struct scan *scan, unsigned int reg)
{
	unsigned int i;

	for (i = 0; i < scan->state.stores; i++)
		if (same(scan->stores[i].value, initial(reg)))
			return scan->stores[i].address;
	return unknown;
}

static struct register_rule callers_value(const struct scan *scan, unsigned int reg)
{
	struct register_rule home = home_of(scan, reg);

	if (is_entry_sp_plus(home))
		return word_at(plus(scan->slot, home.offset));
	return same(scan->state.regs[reg], initial(reg)) ? initial(reg) : unknown;
}

/* Turns what a scan from the entry says about the frame into what the frame says of the entry. */
static bool invert(struct scan *scan, const struct path_search *search)
{
	struct register_rule *regs = scan->state.regs, sp = regs[GPR_SP], fp = regs[GPR_FP], bx;

	/* At the next function's entry, sp is a word out of step with this one's body. */
	if (!search->last.sp_lost &&
	    (search->last.sp - scan->request.sp_alignment) % STACK_ALIGNMENT)
		return false;
	/* Another path may have moved sp by any amount, so a frame record is preferred. */
	if (is_entry_sp_plus(fp) && fp.offset == -WORD && same(home_of(scan, GPR_FP), fp))
		scan->slot = plus(initial(GPR_FP), WORD);
	else if (is_entry_sp_plus(sp) && sp.offset < 0 && !search->last.sp_lost)
		scan->slot = plus(initial(GPR_SP), -sp.offset);
	else
		return false;

	scan->target = word_at(scan->slot);
	scan->origin.from_entry = search->request.goal - search->request.origin;
	fp = callers_value(scan, GPR_FP);
	bx = callers_value(scan, GPR_BX);
	clobber(scan, ALL_REGISTERS);
	regs[GPR_SP] = plus(scan->slot, WORD);
	regs[GPR_FP] = fp;
	regs[GPR_BX] = bx;
	return true;
}

static bool returns_by_slot(const struct scan *scan, const struct path_search *search)
{
	if (scan->slot.base == GPR_SP && (search->last.sp_looped || scan->slot.offset < 0))
		return false;
	return scan->slot.loaded || same(scan->target, word_at(scan->slot));
}

static bool try_paths(struct scan *scan, struct path_search *search, unsigned int reserve)
{
	struct scan_request *request = &scan->request;
	unsigned int budget;

	if (request->budget < reserve + SEARCH_COST)
		return false;
	request->kind = search->request.goal ? CODE_FROM_ENTRY : CODE_COMPILED;
	request->after_call = search->request.after_call;
	request->budget -= SEARCH_COST;
	path_search_begin(search, &scan->memory);
	while (request->budget > reserve) {
		bool found;

		budget = request->budget - reserve;
		found = path_search_next(search, &scan->memory, &budget);
		request->budget = budget + reserve;
		if (!found)
			break;

		restart_evidence(&scan->memory);
		if (scan_path(scan, search, search->request.goal ? reserve : 0) &&
		    (search->request.goal ? invert(scan, search) : returns_by_slot(scan, search)))
			return true;
	}
	return false;
}

static bool by_return(struct scan *scan, struct path_search *search)
{
	search->request = (struct path_request){
		.origin = scan->request.ip, .after_call = scan->request.after_call,
		.may_not_return = scan->request.may_not_return, .sp = scan->request.sp_alignment,
	};
	return try_paths(scan, search, PROLOGUE_BUDGET);
}

static bool by_prologue(struct scan *scan, struct path_search *search)
{
	unsigned long ip = scan->request.ip, entry, nearest;
	int i;

	nearest = ip > 2 * PROLOGUE_REACH ? previous_entry(scan, ip) : 0;
	for (i = 0, entry = nearest; entry;) {
		search->request = (struct path_request){ .origin = entry, .goal = ip, .sp = WORD };
		if (try_paths(scan, search, GUESS_BUDGET))
			return true;
		entry = ++i < MAX_PROLOGUES ? previous_entry(scan, entry) : 0;
	}
	search->request = (struct path_request){
		.origin = nearest, .goal = ip, .to_body = true, .sp = WORD,
	};
	return nearest && try_paths(scan, search, 0);
}

bool search_frame_rule(struct scan *scan, struct path_search *search)
{
	bool found = false, fp_is_data = false;
	const u8 *bytes;

	search->fp_is_data = false;
	/* A process begins with a call that a halt follows. */
	if (fetch_code(&scan->memory, scan->request.ip, &bytes) && *bytes != HALT) {
		found = by_return(scan, search);
		fp_is_data = search->fp_is_data;
		found = found || by_prologue(scan, search);
	}
	if (!found)
		scan_reset(scan);
	/* A path from a prologue ends before the code here, which may change and give another. */
	else if (search->request.goal)
		fetch_code(&scan->memory, scan->request.ip, &bytes);
	scan->origin.guessed = found && search->request.to_body;
	scan->origin.fp_is_data = fp_is_data;
	return found;
}
