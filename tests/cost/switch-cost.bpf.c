// SPDX-License-Identifier: GPL-2.0-only
/* Takes both stacks of each task that leaves the CPU, as offcputime does, and times that. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "switch-cost.h"

struct switches switches;

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 4096);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, STACK_DEPTH * sizeof(__u64));
} stacks SEC(".maps");

SEC("tracepoint/sched/sched_switch")
int on_switch(void *context)
{
	__u64 index = switches.seen, before, start;

	if (!bpf_get_current_pid_tgid() || index >= SKIPPED_SWITCHES + COUNTED_SWITCHES)
		return 0;
	before = bpf_ktime_get_ns();
	start = bpf_ktime_get_ns();
	switches.log[index].ids[0] = bpf_get_stackid(context, &stacks, 0);
	switches.log[index].ids[1] = bpf_get_stackid(context, &stacks, BPF_F_USER_STACK);
	switches.log[index].cost = bpf_ktime_get_ns() - start - (start - before);
	switches.seen = index + 1;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
