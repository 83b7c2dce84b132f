// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tight loop for a run of frames that have plain rules in their tables. It takes a caller only if
 * step_by_table() would, and if that caller has a plain rule too. Any other is left to that step.
 */
#include <arch/user_memory.h>
#include <callchain_fix/find_table.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

static __always_inline unsigned int place_of(u64 key)
{
	return hash_32(key, RETURN_CACHE_BITS);
}

/* How far the return address lies above the register that the rule starts from. */
static __always_inline long return_offset(const struct table_rule *rule, unsigned int word)
{
	return rule->offset - (long)(HAS_LINK_REGISTER ? rule->return_slot : 1) * word;
}

/* Only the stepper ends loops and changes stacks, so a caller lies a little above sp. */
static __always_inline bool is_plain(struct table_rule rule, unsigned int word)
{
	if (rule.kind == TABLE_FROM_SP)
		return is_near_record(return_offset(&rule, word), 0, word);
	return rule.kind >= TABLE_OUTERMOST;
}

static noinline bool learn_caller(struct user_walk *walk, const struct code_page *page,
				  unsigned int place)
{
	const unsigned long ip = walk->run.caller_ip;
	const struct table_rule rule = rule_in_page(page, ip - 1);
	struct table_cache *cache = walk->finder.tables.cache;
	const u64 key = ip + page->salt;

	if (!is_plain(rule, walk->finder.word_size) || !is_described_call(walk, ip, rule) ||
	    is_restorer(walk, ip, walk->run.caller_sp, false))
		return false;
	cache->keys[place] = key;
	cache->rules[place] = rule;
	return true;
}

/* For a caller that neither of the last two salts has found. */
static __always_inline bool take_new_caller(struct user_walk *walk, const unsigned int word)
{
	struct table_cache *cache = walk->finder.tables.cache;
	struct table_run *run = &walk->run;
	const unsigned long ip = run->caller_ip;
	const struct code_page *page;
	unsigned int place;

	if (!is_code_address(ip, word) || (is_probed(walk) && in_uprobes_page(&walk->uprobes, ip)))
		return false;
	page = find_table(&walk->finder, ip - 1);
	if (!page)
		return false;
	place = place_of(ip + page->salt);
	if (cache->keys[place] != ip + page->salt && !learn_caller(walk, page, place))
		return false;
	*run->next++ = ip;
	run->sp = run->caller_sp;
	run->fp = run->caller_fp;
	run->rule = &cache->rules[place];
	if (HAS_LINK_REGISTER)
		run->link = 0;
	return run->next != run->end;
}

/* The caller at @ip is not known in the file of its callee. Sets salts[0] to a better guess. */
static __always_inline void change_salt(struct rule_finder *finder, unsigned long ip)
{
	struct table_finder *tables = &finder->tables;
	const u64 key = ip + tables->salts[1];
	const struct code_page *page;

	if (tables->cache->keys[place_of(key)] == key) {
		swap(tables->salts[0], tables->salts[1]);
		return;
	}
	page = recall_page(finder, ip - 1);
	if (page && page->table)
		note_table(tables, page);
}

/* Returns true at a caller that is not in the cache. No function is called. */
static __always_inline bool follow_cached(struct user_walk *walk, const unsigned int word)
{
	const struct table_cache *cache = walk->finder.tables.cache;
	u64 salt = walk->finder.tables.salts[0];
	const unsigned long limit = TASK_SIZE_MAX;
	struct table_run *run = &walk->run;
	const struct table_rule *rule = run->rule;
	unsigned long sp = run->sp, fp = run->fp;
	unsigned long ip, cfa, callers_fp, place;
	u64 *next = run->next, *const last = run->end;
	const void __user *end;
	bool missed = false;
	long slot;

	user_window_open();
	do {
		if (likely(rule->kind == TABLE_FROM_SP)) {
			cfa = sp + rule->offset;
		} else if (!HAS_LINK_REGISTER && rule->kind == TABLE_RECORD) {
			if (unlikely(!is_near_record(fp, sp, word)))
				break;
			end = window_end(fp + 2 * word, limit);
			read_in_window(ip, end - word, word, stop);
			read_in_window(callers_fp, end - 2 * word, word, stop);
			goto look_up;
		} else if (rule->kind == TABLE_FROM_FP &&
			   is_near_record(fp + return_offset(rule, word), sp, word)) {
			cfa = fp + rule->offset;
		} else {
			break;
		}

		end = window_end(cfa, limit);
		if (!HAS_LINK_REGISTER)
			read_in_window(ip, end - word, word, stop);
		else if (rule->return_slot)
			read_in_window(ip, end - rule->return_slot * word, word, stop);
		else
			ip = next == run->next ? run->link : 0;
		ip = user_return_address(ip);
		callers_fp = fp;
		/* Hidden, so that the load itself scales it. */
		slot = -(long)rule->fp_slot;
		OPTIMIZER_HIDE_VAR(slot);
		if (slot)
			read_in_window(callers_fp, end + slot * word, word, stop);
		if (!slot || (unsigned long)end + slot * word != fp || !kernel_follows(0, fp) ||
		    slot != -1 - (HAS_LINK_REGISTER ? (long)rule->return_slot : 1))
			run->leaves_records = true;
look_up:
		place = place_of(ip + salt);
		if (unlikely(cache->keys[place] != ip + salt)) {
			change_salt(&walk->finder, ip);
			salt = walk->finder.tables.salts[0];
			place = place_of(ip + salt);
			if (cache->keys[place] != ip + salt) {
				run->caller_ip = ip;
				run->caller_sp = (unsigned long)end;
				run->caller_fp = callers_fp;
				missed = true;
				break;
			}
		}
		*next++ = ip;
		sp = (unsigned long)end;
		fp = callers_fp;
		rule = cache->rules + place;
	} while (likely(next != last));
stop:
	user_window_close();
	run->next = next;
	run->sp = sp;
	run->fp = fp;
	run->rule = rule;
	return missed;
}

/* Just after a call it holds the frame's own address, which would make a loop. */
static __always_inline unsigned long link_of(const struct unwind_frame *frame)
{
	const unsigned long link = frame->regs.value[GPR_LINK % GPR_COUNT];

	if (!(frame->regs.known & BIT(GPR_LINK)) || user_return_address(link) == frame->ip)
		return 0;
	return link;
}

static __always_inline bool follow(struct user_walk *walk, struct perf_callchain_entry_ctx *chain,
				   const unsigned int word)
{
	u64 *first = &chain->entry->ip[chain->entry->nr];
	struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;
	struct table_run *run = &walk->run;
	unsigned long stored;
	bool differs;

	if (is_full(chain))
		return false;
	/* A slot then lies above address 0, as sp only grows. */
	if (!is_plain(walk->table_rule, word) || !is_code_address(frame_sp(frame), word))
		return true;
	run->sp = frame_sp(frame);
	run->fp = frame_fp(frame);
	if (HAS_LINK_REGISTER)
		run->link = link_of(frame);
	run->rule = &walk->table_rule;
	run->next = first;
	run->end = first + (chain->max_stack - chain->nr);
	run->leaves_records = false;
	while (follow_cached(walk, word) && take_new_caller(walk, word))
		;
	stored = run->next - first;
	if (!stored)
		return true;

	chain->entry->nr += stored;
	chain->nr += stored;
	differs = run->leaves_records || frame_fp(frame) != finder->kernel_fp ||
		  finder->kernel_assumes_entry;
	if (differs)
		fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
	if (run->rule->kind == TABLE_OUTERMOST) {
		walk->context->end = END_WHOLE;
		if (differs || run->fp < PAGE_SIZE)
			return false;
	}
	if (run->next == run->end)
		return false;

	finder->kernel_assumes_entry = false;
	walk->table_rule = *run->rule;
	if (!pass_kernel_records(walk, frame_sp(frame), run->sp, run->fp))
		fixup_repaired(walk->context, FIXUP_UNWIND_TABLES);
	return_to_frame(frame, run->next[-1], run->sp, run->fp);
	frame->sp_is_bound = false;
	frame->no_signal = true;
	return true;
}

bool follow_tables(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	if (IS_ENABLED(CONFIG_X86_64) && walk->finder.word_size == sizeof(u32))
		return follow(walk, chain, sizeof(u32));
	return follow(walk, chain, sizeof(long));
}
