// SPDX-License-Identifier: GPL-2.0-only
/* The scan as a source of rules. The process controls every byte that is read here. */
#include <callchain_fix/arch.h>
#include <callchain_fix/rule_cache.h>

/* For a step by a cached rule of up to USUAL_LINES. */
#define LOOKUP_WORK (STEP_WORK + 2)
#define USUAL_LINES 3
#define LINES_A_WORK 2
/* What reading a cached rule's code again takes off the budget of frameless. */
#define LINES_A_DECODE 4
/* A scan that fails sooner is not worth avoiding. */
#define COSTLY_FAILURE 64

static bool has_rule(const struct unwind_rule *rule)
{
	return rule->location.base != GPR_NONE;
}

static bool searches(const struct scan_site *site)
{
	return arch_has(FIXUP_FRAMELESS) && site->searched;
}

/* Returns the number of instructions that it has decoded. */
static unsigned int run_scan(struct rule_finder *finder, const struct scan_site *site,
			     struct unwind_rule *rule)
{
	const unsigned int budget = searches(site) ? SEARCH_BUDGET : SCAN_BUDGET;
	struct scan *scan = finder->context->scan;
	const struct register_rule *regs = scan->state.regs;
	bool found;

	scan->request = (struct scan_request){
		.ip = site->ip, .after_call = site->after_call, .tracked = USER_TRACKED,
		.may_not_return = site->may_not_return, .sp_alignment = site->sp_alignment,
		.budget = budget,
	};
	uncover_instruction(&scan->memory, site->ip, site->hidden_instruction);
	found = searches(site) ? search_frame_rule(scan, finder->search) : scan_code(scan);
	uncover_instruction(&scan->memory, 0, 0);

	*rule = (struct unwind_rule){
		.cfa = regs[GPR_SP], .fp = regs[GPR_FP], .base = regs[GPR_BASE],
		.return_address = scan->target,
		.location = found ? scan->slot : register_plus(GPR_NONE, 0),
		.origin = scan->origin,
	};
	return budget - scan->request.budget;
}

/* Rules leave half of the free work to the frame records that follow. */
static __always_inline bool may_look(struct rule_finder *finder, unsigned int work)
{
	struct spending *spending = &finder->context->spending;

	return (spending->free >= work + FREE_SCAN_WORK || allowance_draw(spending)) &&
	       may_work(finder, work);
}

static bool may_scan(struct rule_finder *finder, const struct scan_site *site)
{
	struct walk_context *context = finder->context;

	if (!has_code(memory_of(finder), site->ip) || !allowance_draw(&context->spending))
		return false;
	if ((searches(site) && finder->budget < SEARCH_BUDGET) ||
	    (finder->cache && context->spending.decision != UNLIMITED &&
	     cache_backs_off(finder->cache, finder->address_space, site->ip))) {
		context->starved |= LACKS_SCAN;
		return false;
	}
	return true;
}

static void charge(struct rule_finder *finder, unsigned int decoded)
{
	finder->budget -= min(finder->budget, decoded);
}

static noinline bool scan_and_keep(struct rule_finder *finder, const struct scan_site *site,
				   struct unwind_rule *rule)
{
	struct memory *memory = memory_of(finder);
	struct rule_cache *cache = finder->cache;
	struct cache_entry *entry;
	unsigned int decoded;

	entry = cache ? cache_begin(cache, finder->address_space, site, memory) : NULL;
	decoded = run_scan(finder, site, rule);
	charge(finder, decoded);
	if (!entry)
		return has_rule(rule);

	if (has_rule(rule) || decoded + memory->faults * FAULT_WORK >= COSTLY_FAILURE)
		cache_note_scan(cache, finder->address_space, site->ip, has_rule(rule));
	entry->rule = *rule;
	entry->decoded = decoded;
	cache_insert(cache, entry, has_rule(rule), memory);
	return has_rule(rule);
}

bool scan_for_rule(struct rule_finder *finder, const struct scan_site *site,
		   struct unwind_rule *rule)
{
	const struct cache_entry *entry;

	if (!finder->budget) {
		if (searches(site))
			finder->context->starved |= LACKS_SCAN;
		return false;
	}
	if (!may_look(finder, LOOKUP_WORK))
		return false;

	entry = finder->cache ? cache_lookup(finder->cache, finder->address_space, site) : NULL;
	if (entry) {
		if (entry->line_count > USUAL_LINES &&
		    !may_look(finder, entry->line_count / LINES_A_WORK))
			return false;
		if (searches(site))
			charge(finder, entry->line_count / LINES_A_DECODE);
		if (cache_entry_holds(entry, site->ip, memory_of(finder))) {
			/* So that user_caller gives the same stack, whatever the cache holds. */
			if (!searches(site))
				charge(finder, entry->decoded);
			*rule = entry->rule;
			return has_rule(rule);
		}
	}
	return may_scan(finder, site) && scan_and_keep(finder, site, rule);
}
