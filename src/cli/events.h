/* SPDX-License-Identifier: GPL-2.0-only */
/* perf events and their ring buffers. Every probe here dies with its file descriptor. */
#ifndef EVENTS_H
#define EVENTS_H

#include <linux/perf_event.h>
#include <stdint.h>

#include "check.h"

enum scope {
	THIS_TASK,
	/* The programs that this task starts, from their exec on. */
	STARTED_PROGRAMS,
	THIS_CPU,
};

struct ring;

struct perf_event_attr breakpoint_event(uint64_t address);
/* An x86 kernel that has it takes any debug trap for the end of a running kprobe's single step. */
#define FRAGILE_KPROBES_SYMBOL "kprobe_debug_handler"
struct perf_event_attr tracepoint_event(const char *group_and_name);
struct perf_event_attr kprobe_event(uint64_t address, bool on_return);
/* @path must outlive the opening of the event. */
struct perf_event_attr uprobe_event(const char *path, uint64_t offset, bool on_return);

/* Completes @attr. A failure skips the case with "cannot @purpose". */
int event_open(struct perf_event_attr *attr, enum scope scope, const char *purpose);

#define ANY_RECORD 0

struct ring *ring_map(int event);
struct ring *ring_map_pages(int event, unsigned int pages);
bool ring_has_record(const struct ring *ring);
/* The next record of @type, valid until the next call, or NULL. */
const void *ring_next(struct ring *ring, uint32_t type);

int open_tracefs(void);
/* Skips the case if the file cannot be read. */
long read_number(int directory, const char *path);

#endif
