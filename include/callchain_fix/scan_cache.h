/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Earlier answers of the scan about user code, in one cache for each CPU. Nothing reports that
 * user text has changed, so an answer holds the bytes that it rests on, and counts only after
 * they have been read again.
 */
#ifndef CALLCHAIN_FIX_SCAN_CACHE_H
#define CALLCHAIN_FIX_SCAN_CACHE_H

#include <callchain_fix/scan.h>

#define SCAN_CACHE_BITS 12
/* A scan that reads more is not kept. */
#define MAX_EVIDENCE_WORDS 1024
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
	struct rule_origin origin;
	const unsigned long *evidence_end;
	struct register_rule slot, target, tracked[MAX_TRACKED];
	unsigned long evidence[];
};

/* Answers are laid end to end, and all are dropped when it is full. */
struct scan_cache {
	/* Places in @words. 0 is an answer to no question. */
	u16 index[BIT(SCAN_CACHE_BITS)];
	unsigned int used, size;
	unsigned long words[];
};

/* These two go around a scan_code(). The first returns true if it has given the results itself. */
bool scan_cache_ask(struct scan_cache *cache, struct scan *scan, bool *found);
void scan_cache_keep(struct scan_cache *cache, struct scan *scan, bool found);

#endif
