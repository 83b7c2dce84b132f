// SPDX-License-Identifier: GPL-2.0-only
/* Loads and runs the built-in BPF programs. */
#include <stdio.h>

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

void program_call(struct bpf_object *object, const char *name, uint64_t argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	require(bpf_prog_test_run_opts(program_fd(object, name), &run), "run the BPF program %s",
		name);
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
