/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds an answer in the scan cache, and reads its code again. */
#ifndef CALLCHAIN_FIX_X86_RECALL_H
#define CALLCHAIN_FIX_X86_RECALL_H

#include <linux/hash.h>
#include <linux/nospec.h>
#include <linux/sched.h>

#include <arch/user_reads.h>
#include <callchain_fix/scan_cache.h>

#define AFTER_CALL BIT(0)
#define MAY_NOT_RETURN BIT(1)
/* Only for 64-bit code, whose word size leaves this bit free. */
#define ODD_SP BIT(2)

/*
 * All else that decides an answer; the request's kind and tracked registers must never vary. The
 * process is part of it, or a quick sample would tell that another process has the same code.
 */
static __always_inline u64 scan_question(const struct mm_struct *mm, unsigned int budget,
					 unsigned int word_size)
{
	return address_space_id(mm) << 16 | budget << 4 | word_size;
}

static __always_inline u64 circumstances(bool after_call, bool may_not_return, unsigned long sp)
{
	return after_call * AFTER_CALL | may_not_return * MAY_NOT_RETURN |
	       (sp & sizeof(u64) ? ODD_SP : 0);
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

#endif
