/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Earlier answers of the scan about user code, in one cache for each CPU. Nothing reports that
 * user text has changed, so an answer holds the bytes that it rests on, and counts only after
 * they have been read again.
 */
#ifndef CALLCHAIN_FIX_SCAN_CACHE_H
#define CALLCHAIN_FIX_SCAN_CACHE_H

#include <linux/hash.h>
#include <linux/nospec.h>
#include <linux/sched.h>

#include <callchain_fix/scan.h>
#include <callchain_fix/user_reads.h>

#define SCAN_CACHE_BITS 12
#define SCAN_CACHE_WORDS (72 * 1024 / sizeof(long))
#define MAX_TRACKED 5

enum answer_kind {
	ANSWER_NONE,
	/* The slot is at an offset from the frame pointer. */
	ANSWER_BY_FP,
	ANSWER_BY_SP,
	/* By sp, and it soon returns with nothing else done to sp or the frame pointer. */
	ANSWER_BARE,
	ANSWER_OTHER,
};

struct answer {
	unsigned long ip;
	u64 question;
	u16 decoded;
	enum answer_kind kind : 8;
	const unsigned long *evidence_end;
	struct formula slot, target, tracked[MAX_TRACKED];
	unsigned long evidence[];
};

/* Answers are laid end to end, and all are dropped when it is full. */
struct scan_cache {
	unsigned long words[SCAN_CACHE_WORDS];
	/* Places in @words. 0 is an answer to no question. */
	u16 index[BIT(SCAN_CACHE_BITS)];
	unsigned int used;
};

#define AFTER_CALL 1

/*
 * All else that decides an answer; the request's kind and tracked registers must never vary. The
 * process is part of it, or a quick sample would tell that another process has the same code.
 */
static __always_inline u64 scan_question(const struct mm_struct *mm, unsigned int budget,
					 unsigned int word_size)
{
	return address_space_id(mm) << 16 | budget << 4 | word_size;
}

static __always_inline u16 *index_of(struct scan_cache *cache, unsigned long ip, u64 question)
{
	return cache->index + hash_32(ip ^ question, SCAN_CACHE_BITS);
}

/* Between user_reads_begin() and user_reads_end(). False unless the code is still the same. */
static __always_inline bool recall(const struct answer **found, struct scan_cache *cache,
				   unsigned long ip, u64 question, unsigned long limit)
{
	const struct answer *answer = (void *)(cache->words + *index_of(cache, ip, question));
	const unsigned long *kept = answer->evidence, *span_end;
	const unsigned long __user *code;
	unsigned long word;

	if (unlikely(answer->ip != ip || answer->question != question))
		return false;
	limit &= array_index_mask_nospec(READ_ONCE(answer->question) ^ question, 1);
	do {
		/* Speculation past either test could load from another process's address. */
		limit &= array_index_mask_nospec((unsigned long)kept,
						 (unsigned long)answer->evidence_end);
		user_pointer(&code, kept[0], limit);
		span_end = kept + 2 + kept[1];
		kept += 2;
		do {
			unsafe_get_user(word, code++, changed);
			if (unlikely(word != *kept++))
				goto changed;
		} while (kept != span_end);
	} while (kept != answer->evidence_end);
	*found = answer;
	return true;
changed:
	return false;
}

/* These two go around a scan_code(). The first returns true if it has given the results itself. */
bool scan_cache_ask(struct scan_cache *cache, struct scan *scan, bool *found);
void scan_cache_keep(struct scan_cache *cache, struct scan *scan, bool found);

#endif
