// SPDX-License-Identifier: GPL-2.0-only
/*
 * The forward scan: depth first, the fall-through before the branch, each instruction about once.
 * A trap, an unknown instruction, unreadable code or a full table ends only that one path.
 */
#include <callchain_fix/scan_steps.h>

void scan_reset(struct scan *scan)
{
	struct scan_state *state = &scan->state;
	unsigned int reg;

	for (reg = 0; reg < GPR_COUNT; reg++)
		state->regs[reg] = register_plus(reg, 0);
	state->ip = scan->request.ip;
	state->call_sp = unknown;
	state->stores = 0;
	state->leaving = false;
	scan->slot = unknown;
	scan->target = unknown;
	scan->origin = (struct rule_origin){};
	scan->pending_count = 0;
	scan->run_count = 0;
	scan->next_base = FIRST_ANONYMOUS_BASE;
	scan_begin(scan);
}

bool scan_code(struct scan *scan)
{
	struct scan_state *state = &scan->state;
	enum outcome outcome;

	scan_reset(scan);
	for (outcome = go_to(scan, scan->request.ip); outcome != FOUND;) {
		if (outcome == GO_ON && scan->request.budget) {
			scan->request.budget--;
			outcome = state->ip == scan->request.until && state->ip ? FOUND :
										scan_step(scan);
		} else if (outcome == DEAD_END && scan->pending_count) {
			*state = scan->pending[--scan->pending_count];
			outcome = go_to(scan, state->ip);
		} else {
			return false;
		}
	}
	return true;
}

void scan_advance(struct scan *scan, struct registers *regs)
{
	const struct registers start = *regs;
	unsigned int mask;

	regs->known = 0;
	for (mask = scan->request.tracked; mask; mask &= mask - 1) {
		unsigned int reg = __builtin_ctz(mask);

		if (evaluate(scan, scan->state.regs[reg], &start, &regs->value[reg]))
			regs->known |= BIT(reg);
	}
}
