/* SPDX-License-Identifier: GPL-2.0-only */
/* What the observer's BPF programs share with the command. */
#ifndef OBSERVATION_H
#define OBSERVATION_H

#include <linux/types.h>

#define OBSERVED_FRAMES 127

struct observation {
	/* Set by the command: the task to watch or 0 for any, and the helpers' flags. */
	__u64 task;
	__u64 flags;
	__u64 peeked;
	/* The rest describes the first hit since @hits was cleared. */
	__u64 hits;
	__u64 word_at_sp;
	__s64 stack_id;
	__s64 stack_size;
	__u64 stack[OBSERVED_FRAMES];
};

#endif
