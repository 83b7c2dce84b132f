// SPDX-License-Identifier: GPL-2.0-only
/* Takes a stack with both BPF helpers, from each kind of program that can. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel_word.h"
#include "observation.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct observation);
} shared SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct peek);
} peeked SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 64);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64) * OBSERVED_FRAMES);
} stacks SEC(".maps");

static __always_inline int is_victim(void)
{
	__u64 name[2];

	bpf_get_current_comm(name, sizeof(name));
	return name[0] == VICTIM_NAME_WORD && !(__u8)name[1];
}

static __always_inline struct observation *watched(void)
{
	__u32 key = 0;
	struct observation *seen = bpf_map_lookup_elem(&shared, &key);

	if (!seen || (seen->watch.task && seen->watch.task != bpf_get_current_task()) ||
	    (seen->watch.only_victim && !is_victim()))
		return NULL;
	return seen;
}

/* Returns 1, because 0 would hide the event from perf and from the host's other tracers. */
static __always_inline int observe(void *context)
{
	struct observation *seen = watched();

	if (!seen || seen->hits++)
		return 1;
	seen->stack_size = bpf_get_stack(context, seen->stack, sizeof(seen->stack),
					 seen->watch.flags);
	seen->stack_id = bpf_get_stackid(context, &stacks, seen->watch.flags | BPF_F_REUSE_STACKID);
	return 1;
}

SEC("perf_event")
int peek(void *context)
{
	__u32 key = 0;
	struct peek *asked = bpf_map_lookup_elem(&peeked, &key);

	if (!asked)
		return 0;
	asked->task = bpf_get_current_task();
	if (asked->address)
		bpf_probe_read_kernel(&asked->word, sizeof(asked->word), (void *)asked->address);
	return 0;
}

SEC("perf_event")
int on_sample(void *context)
{
	const kernel_word_t *registers = context;
	struct observation *seen = watched();

	/* The event is the command's own, so the samples of other tasks can be dropped. */
	if (!seen)
		return 0;
	if (!seen->hits) {
#ifdef LINK_INDEX
		seen->entry_return = registers[LINK_INDEX];
#else
		bpf_probe_read_kernel(&seen->entry_return, sizeof(kernel_word_t),
				      (void *)(long)registers[SP_INDEX]);
#endif
	}
	return observe(context);
}

SEC("kprobe")
int on_probe(void *context)
{
	return observe(context);
}

SEC("kprobe.multi")
int on_multi(void *context)
{
	return observe(context);
}

SEC("tracepoint")
int on_tracepoint(void *context)
{
	return observe(context);
}

SEC("raw_tp/task_rename")
int on_raw(void *context)
{
	return observe(context);
}

SEC("fentry/fcntl_getlk")
int on_fentry(void *context)
{
	observe(context);
	return 0;
}

SEC("fexit/fcntl_getlk")
int on_fexit(void *context)
{
	observe(context);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
