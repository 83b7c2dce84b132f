// SPDX-License-Identifier: GPL-2.0-only
/* Puts the results of a scan into the cache, and takes them out again. */
#include <arch/recall.h>
#include <callchain_fix/user_walk.h>

#define HEADER_WORDS (sizeof(struct answer) / sizeof(long))
/* So that a row of bare functions always leaves the next one its whole budget. */
#define MAX_BARE_DECODED ((STACK_BUDGET - FUNCTION_BUDGET) / MAX_FRAMELESS)

static struct answer *next_answer(struct scan_cache *cache)
{
	return (void *)&cache->words[cache->used];
}

static void restore(struct scan *scan, const struct answer *answer)
{
	unsigned int mask = scan->request.tracked, i;

	scan->request.budget -= answer->decoded;
	scan->slot = answer->slot;
	scan->target = answer->target;
	scan->origin = answer->origin;
	for (i = 0; mask; mask &= mask - 1)
		scan->state.regs[__ffs(mask)] = answer->tracked[i++];
}

static void begin_answer(struct scan_cache *cache, struct scan *scan, u64 question)
{
	struct answer *answer;

	if (!cache->used || cache->used + HEADER_WORDS + MAX_EVIDENCE_WORDS > cache->size) {
		memset(cache->index, 0, sizeof(cache->index));
		cache->used = HEADER_WORDS;
	}
	answer = next_answer(cache);
	answer->ip = scan->request.ip;
	answer->question = question;
	answer->decoded = scan->request.budget;
	scan->memory.evidence = (struct evidence){
		.first = answer->evidence, .next = answer->evidence,
		.end = answer->evidence + MAX_EVIDENCE_WORDS, .ip = answer->ip,
	};
}

bool scan_cache_ask(struct scan_cache *cache, struct scan *scan, bool *found)
{
	const struct scan_request *request = &scan->request;
	const struct answer *answer;
	u64 question;
	bool known;

	if (!current->mm || !user_reads_begin(request->ip, scan->memory.window))
		return false;
	question = scan_question(current->mm, request->budget, scan->memory.word_size) |
		   circumstances(request->after_call, request->may_not_return,
				 request->sp_alignment);
	known = recall(&answer, cache, request->ip, question, TASK_SIZE_MAX);
	user_reads_end();

	if (!known) {
		begin_answer(cache, scan, question);
		return false;
	}
	restore(scan, answer);
	*found = answer->kind != ANSWER_NONE;
	return true;
}

static bool is_sum(struct register_rule value, unsigned int base, s32 offset)
{
	return value.base == base && value.offset == offset && !value.loaded && !value.addend;
}

static enum answer_kind kind_of(const struct scan *scan, unsigned int decoded)
{
	struct register_rule slot = scan->slot, target = scan->target;

	if (is_sum(slot, GPR_FP, slot.offset))
		return ANSWER_BY_FP;
	if (!is_sum(slot, GPR_SP, slot.offset))
		return ANSWER_OTHER;
	if (decoded <= MAX_BARE_DECODED && slot.offset >= 0 && target.loaded &&
	    target.base == GPR_SP && target.offset == slot.offset && !target.addend &&
	    is_sum(scan->state.regs[GPR_SP], GPR_SP, slot.offset + sizeof(long)) &&
	    is_sum(scan->state.regs[GPR_FP], GPR_FP, 0))
		return ANSWER_BARE;
	return ANSWER_BY_SP;
}

void scan_cache_keep(struct scan_cache *cache, struct scan *scan, bool found)
{
	struct answer *answer = next_answer(cache);
	unsigned long *end = scan->memory.evidence.next;
	unsigned int mask = scan->request.tracked, i;

	scan->memory.evidence.next = NULL;
	if (!end || end == answer->evidence)
		return;

	answer->evidence_end = end;
	answer->decoded -= scan->request.budget;
	answer->kind = found ? kind_of(scan, answer->decoded) : ANSWER_NONE;
	answer->slot = scan->slot;
	answer->target = scan->target;
	answer->origin = scan->origin;
	for (i = 0; mask; mask &= mask - 1)
		answer->tracked[i++] = scan->state.regs[__ffs(mask)];
	*index_of(cache, answer->ip, answer->question) = cache->used;
	cache->used = end - cache->words;
}
