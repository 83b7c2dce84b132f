// SPDX-License-Identifier: GPL-2.0-only
/* Takes the stacks that `cost` asks for, as bpftrace and BCC's tools do. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	int kernel, user, taken;
} wishes;

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 1024);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 127 * sizeof(__u64));
} stacks SEC(".maps");

SEC("tracepoint")
int on_tracepoint(void *context)
{
	if (wishes.kernel && bpf_get_stackid(context, &stacks, BPF_F_REUSE_STACKID) >= 0)
		wishes.taken++;
	if (wishes.user &&
	    bpf_get_stackid(context, &stacks, BPF_F_REUSE_STACKID | BPF_F_USER_STACK) >= 0)
		wishes.taken++;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
