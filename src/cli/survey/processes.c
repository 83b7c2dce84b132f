// SPDX-License-Identifier: GPL-2.0-only
/* A process is read from /proc when it is first met, and perf's records keep it up to date. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "processes.h"
#include "set.h"

struct fork_record {
	struct perf_event_header header;
	uint32_t pid, parent;
};

struct comm_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

static void *processes;

static int by_pid(const void *one, const void *other)
{
	const struct process *first = one, *second = other;

	return ORDER(first->pid, second->pid);
}

static void add_mapping(struct process *process, struct mapping mapping)
{
	mapping.path = allocated(strdup(mapping.path));
	mapping.earlier = process->mappings;
	process->mappings = allocated(malloc(sizeof(mapping)));
	*process->mappings = mapping;
}

static FILE *open_in_proc(pid_t pid, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

/* A name may hold newlines, so only the last byte ends it. */
static void read_name(struct process *process)
{
	FILE *file = open_in_proc(process->pid, "comm");
	char name[80] = "";
	size_t length = file ? fread(name, 1, sizeof(name), file) : 0;

	if (length)
		name[length - 1] = '\0';
	process->name = length ? printable(name) : "[exited]";
	if (file)
		fclose(file);
}

/* /proc writes a newline in a path as \012, and perf as it is. */
static char *restore_newlines(char *path)
{
	path[strcspn(path, "\n")] = '\0';
	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + strlen("012"), strlen(at + strlen("012")) + 1);
	}
	return path;
}

static void read_mappings(struct process *process)
{
	FILE *file = open_in_proc(process->pid, "maps");
	char *line = NULL, access[5];
	unsigned int major, minor;
	struct mapping found = {};
	size_t room;
	int path;

	if (!file)
		return;
	while (getline(&line, &room, file) > 0) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &found.start, &found.end, access, &found.offset, &major, &minor,
			   &found.inode, &path) != 7 || !strchr(access, 'x'))
			continue;
		found.device = makedev(major, minor);
		found.path = restore_newlines(line + path);
		add_mapping(process, found);
	}
	free(line);
	fclose(file);
}

static struct process *entry_of(pid_t pid)
{
	return SET_ADD(&processes, &(struct process){ pid }, by_pid);
}

struct process *process_of(pid_t pid)
{
	struct process *process = entry_of(pid);

	if (!process->name) {
		read_name(process);
		read_mappings(process);
	}
	return process;
}

struct mapping *mapping_at(const struct process *process, uint64_t address)
{
	struct mapping *mapping = process->mappings;

	while (mapping && (address < mapping->start || address >= mapping->end))
		mapping = mapping->earlier;
	return mapping;
}

static void take_fork(const struct fork_record *record)
{
	struct process child;

	if (record->pid == record->parent)
		return;
	child = *process_of(record->parent);
	child.pid = record->pid;
	*entry_of(child.pid) = child;
}

static void take_name(const struct comm_record *record)
{
	const bool is_exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct process *process;

	if (record->pid != record->tid)
		return;
	process = is_exec ? entry_of(record->pid) : process_of(record->pid);
	process->name = printable(record->name);
	if (is_exec)
		process->mappings = NULL;
}

static void take_mapping(const struct mmap2_record *record)
{
	add_mapping(process_of(record->pid), (struct mapping){
		record->start, record->start + record->size, record->offset,
		makedev(record->major, record->minor), record->inode, record->path,
	});
}

void processes_update(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_FORK)
		take_fork((const void *)record);
	else if (record->type == PERF_RECORD_COMM)
		take_name((const void *)record);
	else if (record->type == PERF_RECORD_MMAP2)
		take_mapping((const void *)record);
}
