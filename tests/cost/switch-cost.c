// SPDX-License-Identifier: GPL-2.0-only
/* Tallies the instructions of both stacks at each context switch of the host, under -icount. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"
#include "switch-cost.h"
#include "tally.h"

static volatile struct switches *switches;

static uint64_t wait_for(uint64_t count)
{
	while (switches->seen < count)
		usleep(10000);
	return switches->seen;
}

static int depth(int stacks, int id)
{
	uint64_t frames[STACK_DEPTH];
	int count = 0;

	if (id < 0)
		return 0;
	require(bpf_map_lookup_elem(stacks, &id, frames), "read a stack");
	while (count < STACK_DEPTH && frames[count])
		count++;
	return count;
}

int main(void)
{
	struct bpf_object *object = bpf_object__open("/tmp/bin/switch-cost.bpf.o");
	long frames = 0, stored = 0, limited, seen;
	int64_t costs[COUNTED_SWITCHES];
	int stacks;

	require(object ? bpf_object__load(object) : -1, "load the BPF program");
	stacks = bpf_object__find_map_fd_by_name(object, "stacks");
	switches = mmap(NULL, sizeof(*switches), PROT_READ, MAP_SHARED,
			bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	require(switches == MAP_FAILED ? -1 : 0, "map its log");
	require(bpf_program__attach(bpf_object__next_program(object, NULL)) ? 0 : -1, "attach it");

	seen = wait_for(SKIPPED_SWITCHES);
	limited = limited_stacks();
	seen = wait_for(SKIPPED_SWITCHES + COUNTED_SWITCHES) - seen;
	limited = limited_stacks() - limited;

	for (int i = 0; i < COUNTED_SWITCHES; i++) {
		volatile __s32 *ids = switches->log[SKIPPED_SWITCHES + i].ids;

		costs[i] = switches->log[SKIPPED_SWITCHES + i].cost;
		/* Another stack had the same bucket. */
		if (ids[0] == -EEXIST || ids[1] == -EEXIST)
			continue;
		frames += depth(stacks, ids[0]) + depth(stacks, ids[1]);
		stored++;
	}
	print_tally(costs, COUNTED_SWITCHES, (double)frames / stored, (double)limited / seen);
	return 0;
}
