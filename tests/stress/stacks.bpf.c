// SPDX-License-Identifier: GPL-2.0-only
/* Takes kernel and user stacks with both helpers, into buffers of several sizes, and counts. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define DEEPEST 1270

/* No stack map can exist while the kernel's limit is 0. */
const volatile int has_stack_map;
long stacks;
static __u64 frames[DEEPEST];

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 16);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} stack_map SEC(".maps");

static __noinline void take_stack(void *context, __u32 choice)
{
	__u64 flags = choice & 1 ? BPF_F_USER_STACK : 0;

	if (choice & 2 && has_stack_map)
		bpf_get_stackid(context, &stack_map, flags | BPF_F_REUSE_STACKID);
	else if (choice & 12)
		bpf_get_stack(context, frames, sizeof(frames), flags);
	else
		bpf_get_stack(context, frames, (choice >> 4 & 3) * sizeof(*frames), flags);
	__sync_fetch_and_add(&stacks, 1);
}

SEC("tracepoint")
int on_tracepoint(void *context)
{
	__u32 choice = bpf_get_prandom_u32();

	if (choice >> 31)
		take_stack(context, choice);
	return 1;
}

SEC("perf_event")
int on_sample(void *context)
{
	take_stack(context, bpf_get_prandom_u32());
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
