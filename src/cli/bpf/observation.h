/* SPDX-License-Identifier: GPL-2.0-only */
/* What the observer's BPF programs share with the command. */
#ifndef OBSERVATION_H
#define OBSERVATION_H

#include <linux/types.h>

#define OBSERVED_FRAMES 127
/* "ccf-prey", as a task's name begins in memory. */
#define VICTIM_NAME_WORD 0x796572702d666363

struct watch {
	/* The task to watch or 0 for any, and the helpers' flags. */
	__u64 task;
	__u64 flags;
	/* If not 0, it watches only tasks that have the victim's name. */
	__u64 only_victim;
};

struct peek {
	__u64 address, word;
	/* Its address, unlike its pid, is the same in every namespace. */
	__u64 task;
};

/* The first hit since the command cleared it. */
struct observation {
	struct watch watch;
	__u64 hits;
	__u64 entry_return;
	__s64 stack_id;
	__s64 stack_size;
	__u64 stack[OBSERVED_FRAMES];
};

#endif
