// SPDX-License-Identifier: GPL-2.0-only
/* Loads and runs the built-in BPF programs. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events.h"
#include "programs.h"
#include "stack.h"

struct bpf_object *programs_load(const struct image *image, const char *const *names)
{
	struct bpf_object *object = bpf_object__open_mem(image->bytes, image->size, NULL);
	struct bpf_program *program;
	struct bpf_map *map;

	require(object ? 0 : -1, "open the BPF program %s", names[0]);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	for (const char *const *name = names; *name; name++)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object, *name), true);

	/* The kernel refuses a stack map that is deeper than its limit. */
	bpf_object__for_each_map(map, object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_STACK_TRACE)
			bpf_map__set_value_size(map, frame_limit() * sizeof(uint64_t));

	require(bpf_object__load(object), "load the BPF program %s", names[0]);
	return object;
}

int program_fd(struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

/* Before 5.10 no tracing program has a test run, so a page fault of this task stands in. */
int program_prepare(struct bpf_object *object, const char *name)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1, .disabled = 1,
	};
	int event = event_open(&attr, THIS_TASK, "count page faults");

	require(ioctl(event, PERF_EVENT_IOC_SET_BPF, program_fd(object, name)),
		"attach the BPF program %s", name);
	return event;
}

void program_run(int prepared)
{
	char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page == MAP_FAILED ? -1 : 0, "map a page");
	require(ioctl(prepared, PERF_EVENT_IOC_ENABLE, 0), "run a BPF program");
	*(volatile char *)page = 1;
	ioctl(prepared, PERF_EVENT_IOC_DISABLE, 0);
	munmap(page, 1);
}

void array_read(struct bpf_object *object, const char *name, void *value)
{
	require(bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, name), &(int){ 0 },
				    value), "read a BPF array");
}

void array_write(struct bpf_object *object, const char *name, const void *value)
{
	require(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, name), &(int){ 0 },
				    value, BPF_ANY), "write a BPF array");
}

struct symbol program_code(const char *name)
{
	char pattern[64];
	struct symbol code;

	snprintf(pattern, sizeof(pattern), "bpf_prog_*_%s", name);
	code = symbol_find(pattern);
	if (!code.size)
		skip("the BPF JIT is off");
	return code;
}
