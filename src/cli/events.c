// SPDX-License-Identifier: GPL-2.0-only
/* Describes and opens perf events, and reads their ring buffers. */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events.h"

#define RING_PAGES 16
#define TRACEFS "/sys/kernel/tracing"
#define PROBE_ON_RETURN 1

struct ring {
	struct perf_event_mmap_page *page;
	uint64_t record[UINT16_MAX / sizeof(uint64_t) + 1];
};

long read_number(int directory, const char *path)
{
	int file = require(openat(directory, path, O_RDONLY | O_CLOEXEC), "open %s", path);
	char text[32] = "";

	require(read(file, text, sizeof(text) - 1), "read %s", path);
	close(file);
	return strtol(text, NULL, 10);
}

/* Where the host has not mounted it, a mount that has no mount point and dies with us. */
int open_tracefs(void)
{
	int context;

	if (!access(TRACEFS "/events", F_OK))
		return require(open(TRACEFS, O_PATH | O_CLOEXEC), "open " TRACEFS);
	context = require(fsopen("tracefs", FSOPEN_CLOEXEC), "open tracefs");
	require(fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0), "set up tracefs");
	return require(fsmount(context, FSMOUNT_CLOEXEC, 0), "mount tracefs");
}

struct perf_event_attr breakpoint_event(uint64_t address)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = BREAKPOINT_LENGTH,
	};
}

struct perf_event_attr tracepoint_event(const char *group_and_name)
{
	char path[128];

	snprintf(path, sizeof(path), "events/%s/id", group_and_name);
	return (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.config = read_number(open_tracefs(), path),
	};
}

struct perf_event_attr kprobe_event(uint64_t address, bool on_return)
{
	return (struct perf_event_attr){
		.type = read_number(AT_FDCWD, "/sys/bus/event_source/devices/kprobe/type"),
		.config = on_return ? PROBE_ON_RETURN : 0,
		.kprobe_addr = address,
	};
}

struct perf_event_attr uprobe_event(const char *path, uint64_t offset, bool on_return)
{
	return (struct perf_event_attr){
		.type = read_number(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type"),
		.config = on_return ? PROBE_ON_RETURN : 0,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = offset,
	};
}

int event_open(struct perf_event_attr *attr, enum scope scope, const char *purpose)
{
	attr->size = sizeof(*attr);
	if (scope == STARTED_PROGRAMS) {
		attr->inherit = 1;
		attr->disabled = 1;
		attr->enable_on_exec = 1;
	}
	return require(syscall(SYS_perf_event_open, attr, scope == THIS_CPU ? -1 : 0,
			       sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC), "%s", purpose);
}

struct ring *ring_map(int event)
{
	return ring_map_pages(event, RING_PAGES);
}

struct ring *ring_map_pages(int event, unsigned int pages)
{
	struct ring *ring = malloc(sizeof(*ring));

	require(ring ? 0 : -1, "allocate a ring buffer");
	ring->page = mmap(NULL, (1 + pages) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, event, 0);
	require(ring->page == MAP_FAILED ? -1 : 0, "map a ring buffer");
	return ring;
}

bool ring_has_record(const struct ring *ring)
{
	return ring->page->data_tail != __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

const void *ring_next(struct ring *ring, uint32_t type)
{
	struct perf_event_mmap_page *page = ring->page;
	const char *data = (const char *)page + page->data_offset;

	while (ring_has_record(ring)) {
		size_t offset = page->data_tail % page->data_size, room = page->data_size - offset;
		struct perf_event_header header;
		size_t unwrapped;

		memcpy(&header, data + offset, sizeof(header));
		unwrapped = header.size < room ? header.size : room;
		memcpy(ring->record, data + offset, unwrapped);
		memcpy((char *)ring->record + unwrapped, data, header.size - unwrapped);
		__atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
		if (header.type == type || type == ANY_RECORD)
			return ring->record;
	}
	return NULL;
}
