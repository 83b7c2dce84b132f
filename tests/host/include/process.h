/* SPDX-License-Identifier: GPL-2.0-only */
/* A model of an x86 process, whose stack the module's own stepper, scan and cache walk. */
#ifndef PROCESS_H
#define PROCESS_H

#include <callchain_fix/rule_cache.h>
#include <callchain_fix/user_walk.h>

#define TEXT 0x10000UL
#define STACK 0x18000UL
#define STACK_END 0x1c000UL
/* Reading this page, other than as the kernel's own walk would, aborts. */
#define DEVICE STACK_END
#define PAGES ((DEVICE + PAGE_SIZE - TEXT) / PAGE_SIZE)
#define MAX_DEPTH 64

struct process {
	u8 bytes[PAGES * PAGE_SIZE];
	enum page_kind pages[PAGES];
	unsigned long ip, sp, fp;
	unsigned int word_size;
	u64 id;
	/* How it is walked. */
	bool frameless, denied, uncached, scans_alone;
	/* Mask of those that it has shown in earlier samples. */
	u8 runtimes;
};

struct stack {
	unsigned int count;
	unsigned long frames[MAX_DEPTH];
	struct walk_context context;
};

extern struct process process;
/* Of the last walk: bytes read from the process, and from its device. */
extern unsigned long bytes_read, device_bytes_read;

static inline u8 *at(unsigned long address)
{
	return process.bytes + (address - TEXT);
}

/* Fills the text with traps, clears the stack, and makes it another process to the cache. */
void process_reset(unsigned int word_size);
void empty_cache(void);
struct stack walk_process(void);
struct stack walk_as_kernel(void);
bool same_frames(const struct stack *one, const struct stack *other);
/* Walks without the caches, into them, and from them. Returns the fixups that have given up. */
unsigned long expect_frames(const struct stack *truth);

#endif
