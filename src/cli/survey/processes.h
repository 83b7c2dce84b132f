/* SPDX-License-Identifier: GPL-2.0-only */
/* The name and the code of each process, from /proc and from perf's records of changes. */
#ifndef PROCESSES_H
#define PROCESSES_H

#include <linux/perf_event.h>

#include "elf_files.h"

struct process {
	pid_t pid;
	/* The comm of its first thread, printable. */
	const char *name;
	struct mapping *mappings;
};

struct process *process_of(pid_t pid);
/* NULL if there is no code at @address. */
struct mapping *mapping_at(const struct process *process, uint64_t address);
/* Takes a fork, a new name or a new mapping, and ignores any other record. */
void processes_update(const struct perf_event_header *record);

#endif
