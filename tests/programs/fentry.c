// SPDX-License-Identifier: GPL-2.0-only
/* Attaches a BPF program at the entry or the exit of each function. Prints the hits at SIGINT. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

static int attach_counter(const struct btf *types, const char *function, enum bpf_attach_type kind)
{
	int map = require(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 8, 1, NULL), "create a map");
	struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW | BPF_IMM, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map }, {},
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1 },
		{ BPF_STX | BPF_DW | BPF_XADD, BPF_REG_1, BPF_REG_0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options), .expected_attach_type = kind,
		.attach_btf_id = btf__find_by_name_kind(types, function, BTF_KIND_FUNC),
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", code, ARRAY_SIZE(code),
				    &options);

	require(bpf_raw_tracepoint_open(NULL, require(program, "load a program for %s", function)),
		"attach to %s", function);
	return map;
}

int main(int argc, char **argv)
{
	const struct btf *types = btf__load_vmlinux_btf();
	int maps[argc], signal, key = 0;
	sigset_t interrupt;
	long hits;

	if (argc < 3 || !types)
		errx(2, "usage: fentry {fentry|fexit} FUNCTION..., on a kernel with BTF");
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	for (int i = 2; i < argc; i++)
		maps[i] = attach_counter(types, argv[i], strcmp(argv[1], "fexit") ?
					 BPF_TRACE_FENTRY : BPF_TRACE_FEXIT);
	puts("attached");
	fflush(stdout);

	sigwait(&interrupt, &signal);
	for (int i = 2; i < argc; i++)
		if (!bpf_map_lookup_elem(maps[i], &key, &hits))
			printf("%s %ld\n", argv[i], hits);
	return 0;
}
