// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tight loop for a run of frames that have plain rules in their tables. It takes a caller only if
 * step_by_table() would, and if that caller has a plain rule too. Any other is left to that step.
 */
#include <linux/hash.h>

#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/user_walk.h>

/* The frame with its rule, the caller that this gives, and the unused part of the chain. */
struct table_run {
	unsigned long sp, fp, link;
	struct table_rule rule;
	unsigned long caller_ip, caller_sp, caller_fp;
	u64 *next, *end;
	/* Whether the kernel's walk would not have given these frames. */
	bool differs;
};

static __always_inline unsigned int place_of(u64 key)
{
	return hash_32(key, RETURN_CACHE_BITS);
}

/* The cached rule of the return address @ip, once that has passed its checks, or NULL. */
static noinline const struct table_rule *learn_caller(struct user_walk *walk, unsigned long ip,
						      unsigned long sp)
{
	struct return_cache *cache = walk->finder.tables.cache;
	const struct mapped_table *mapped;
	struct table_rule rule;
	unsigned int place;
	u64 key;

	if (!is_code_address(ip, walk->finder.word_size) ||
	    (is_probed(walk) && in_uprobes_page(&walk->uprobes, ip)))
		return NULL;
	mapped = find_table(&walk->finder, ip - 1);
	if (!mapped)
		return NULL;
	key = ip + mapped->salt;
	place = place_of(key);
	if (cache->keys[place] == key)
		return &cache->rules[place];

	rule = mapped_rule_at(mapped, ip - 1);
	if (rule.kind < TABLE_OUTERMOST || !is_described_call(walk, ip) ||
	    is_restorer(walk, ip, sp, false))
		return NULL;
	cache->keys[place] = key;
	cache->rules[place] = rule;
	return &cache->rules[place];
}

static __always_inline void take_caller(struct table_run *run, const struct table_rule *rule)
{
	*run->next++ = run->caller_ip;
	run->sp = run->caller_sp;
	run->fp = run->caller_fp;
	run->link = 0;
	run->rule = *rule;
}

/* Returns true at a caller that is not in the cache. No function is called. */
static __always_inline bool follow_cached(struct table_run *run, const struct table_finder *tables,
					  const unsigned int word)
{
	u64 salt = tables->recent[0].salt, other_salt = tables->recent[1].salt;
	const struct return_cache *cache = tables->cache;
	const unsigned long limit = user_window_open();
	bool missed = false;
	unsigned int place;

	do {
		const struct table_rule rule = run->rule;

		if (!HAS_LINK_REGISTER && rule.kind == TABLE_RECORD) {
			if (unlikely(!is_near_record(run->fp, run->sp, word)))
				break;
			read_in_window(run->caller_ip, run->fp + word, word, limit, stop);
			read_in_window(run->caller_fp, run->fp, word, limit, stop);
			run->caller_sp = run->fp + 2 * word;
		} else {
			const unsigned long cfa =
				(rule.kind == TABLE_FROM_SP ? run->sp : run->fp) + rule.offset;
			const unsigned long slot =
				cfa - (HAS_LINK_REGISTER ? rule.return_slot : 1) * word;

			/* Only the stepper ends loops, so no caller is read from below sp. */
			if (unlikely(rule.kind < TABLE_FROM_SP ||
				     !is_near_record(slot, run->sp, word)))
				break;
			run->caller_ip = run->link;
			run->caller_fp = run->fp;
			run->caller_sp = cfa;
			if (slot != cfa)
				read_in_window(run->caller_ip, slot, word, limit, stop);
			if (rule.fp_slot)
				read_in_window(run->caller_fp, cfa - rule.fp_slot * word, word,
					       limit, stop);
			run->caller_ip = user_return_address(run->caller_ip);
			run->differs |= !HAS_LINK_REGISTER || slot != run->fp + word ||
					rule.fp_slot != rule.return_slot + 1 ||
					!kernel_follows(0, run->fp);
		}

		place = place_of(run->caller_ip + salt);
		if (unlikely(cache->keys[place] != run->caller_ip + salt)) {
			swap(salt, other_salt);
			place = place_of(run->caller_ip + salt);
			missed = cache->keys[place] != run->caller_ip + salt;
			if (missed)
				break;
		}
		take_caller(run, &cache->rules[place]);
	} while (likely(run->next != run->end));
stop:
	user_window_close();
	return missed;
}

static __always_inline bool follow(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
				   const unsigned int word)
{
	struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;
	u64 *first = &chain->entry->ip[chain->entry->nr];
	struct table_run run = {
		.sp = frame_sp(frame), .fp = frame_fp(frame), .rule = walk->table_rule,
		.next = first, .end = first + (chain->max_stack - chain->nr),
		.differs = frame_fp(frame) != finder->kernel_fp || finder->kernel_assumes_entry,
	};

	if (HAS_LINK_REGISTER && frame->regs.known & BIT(GPR_LINK))
		run.link = frame->regs.value[GPR_LINK % GPR_COUNT];
	if (HAS_LINK_REGISTER && user_return_address(run.link) == frame->ip)
		run.link = 0;
	while (follow_cached(&run, &finder->tables, word)) {
		const struct table_rule *rule = learn_caller(walk, run.caller_ip, run.caller_sp);

		if (!rule)
			break;
		take_caller(&run, rule);
		if (run.next == run.end)
			break;
	}
	if (run.next == first)
		return true;

	chain->entry->nr += run.next - first;
	chain->nr += run.next - first;
	if (run.differs)
		fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
	if (run.next == run.end ||
	    (run.rule.kind == TABLE_OUTERMOST && (run.differs || run.fp < PAGE_SIZE)))
		return false;

	finder->kernel_assumes_entry = false;
	pass_kernel_records(walk, frame_sp(frame), run.sp);
	return_to_frame(frame, run.next[-1], run.sp, run.fp);
	frame->sp_is_bound = false;
	frame->no_signal = true;
	walk->table_rule = run.rule;
	return true;
}

bool follow_tables(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	if (IS_ENABLED(CONFIG_X86_64) && walk->finder.word_size == sizeof(u32))
		return follow(walk, chain, sizeof(u32));
	return follow(walk, chain, sizeof(long));
}
