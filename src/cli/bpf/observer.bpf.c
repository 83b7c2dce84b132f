// SPDX-License-Identifier: GPL-2.0-only
/* Takes a stack with both BPF helpers, from each kind of program that can. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <bpf/bpf_helpers.h>

#include "observation.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct observation);
} shared SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 64);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64) * OBSERVED_FRAMES);
} stacks SEC(".maps");

static __always_inline struct observation *observation(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&shared, &key);
}

/* Returns 1, because 0 would hide the event from perf and from the host's other tracers. */
static __always_inline int observe(void *context, const void *sp)
{
	struct observation *seen = observation();

	if (!seen || (seen->task && seen->task != bpf_get_current_task()) || seen->hits++)
		return 1;
	seen->stack_size = bpf_get_stack(context, seen->stack, sizeof(seen->stack), seen->flags);
	seen->stack_id = bpf_get_stackid(context, &stacks, seen->flags | BPF_F_REUSE_STACKID);
	if (sp)
		bpf_probe_read_kernel(&seen->word_at_sp, sizeof(seen->word_at_sp), sp);
	return 1;
}

/* The task's address, unlike its pid, is the same in every namespace. */
SEC("raw_tp")
int identify(void *context)
{
	struct observation *seen = observation();

	if (seen)
		seen->task = bpf_get_current_task();
	return 0;
}

SEC("raw_tp")
int peek(__u64 *address)
{
	struct observation *seen = observation();

	if (seen)
		bpf_probe_read_kernel(&seen->peeked, sizeof(seen->peeked), (void *)*address);
	return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	return observe(context, (void *)context->regs.rsp);
}

SEC("kprobe")
int on_probe(void *context)
{
	return observe(context, NULL);
}

SEC("kprobe.multi")
int on_multi(void *context)
{
	return observe(context, NULL);
}

SEC("tracepoint")
int on_tracepoint(void *context)
{
	return observe(context, NULL);
}

SEC("raw_tp/task_rename")
int on_raw(void *context)
{
	return observe(context, NULL);
}

SEC("fentry/fcntl_getlk")
int on_fentry(void *context)
{
	observe(context, NULL);
	return 0;
}

SEC("fexit/fcntl_getlk")
int on_fexit(void *context)
{
	observe(context, NULL);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
