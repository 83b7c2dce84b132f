/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module says of itself in sysfs. All text is printable. */
#ifndef MODULE_H
#define MODULE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define MODULE_PARAMETERS "/sys/module/callchain_fix/parameters"
#define MODULE_FILES "/sys/kernel/callchain_fix"
#define TABLE_FILES MODULE_FILES "/unwind_tables"
#define LOAD_COMMAND "modprobe callchain_fix"

struct fixup_state {
	char name[NAME_MAX + 1], state[32], reason[256];
	uint64_t repaired, gave_up;
};

struct reason_count {
	char reason[NAME_MAX + 1];
	uint64_t count;
};

/* In order of reason. */
struct reason_counts {
	struct reason_count *all;
	unsigned int length;
};

#define for_each_reason(entry, counts) \
	for (const struct reason_count *entry = (counts)->all; \
	     entry < (counts)->all + (counts)->length; entry++)

struct table_state {
	uint64_t memory_mib, files, bytes, pending, made, evicted, lock_busy;
	struct reason_counts refusals;
};

struct module_state {
	bool loaded, dry_run;
	/* An older module lacks these, and then they are not reported. */
	bool has_scan_limit, has_tables, has_ends;
	char version[64];
	uint64_t stacks, compared, mismatched, scan_limit, limited, walk_ns;
	struct reason_counts ends;
	/* As module_instance() gave it. */
	uint64_t instance;
	struct table_state tables;
	/* In order of name. The module may be newer than the command, and have more. */
	struct fixup_state *fixups;
	unsigned int fixup_count;
};

/* A number that is new for each load of the module. It is 0 from the start of an unload on. */
uint64_t module_instance(void);
/* A file that cannot be read ends the program. */
struct module_state module_read(void);
/* Makes this process a group of its own, whose stacks scan_limit never cuts short. */
void exempt_from_scan_limit(void);
/* The verdict on the file whose path holds @name, or "". It is valid until the next call. */
const char *table_verdict(const char *name);
bool in_state(const struct fixup_state *fixup, const char *state);

#endif
