// SPDX-License-Identifier: GPL-2.0-only
/* BPF programs that exist to be interrupted. The command runs them itself. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} targets SEC(".maps");

static __noinline int inner(int value)
{
	return value ^ bpf_get_prandom_u32();
}

static __noinline int middle(int value)
{
	return inner(value + 1) + value;
}

SEC("socket")
int outer(struct __sk_buff *packet)
{
	return middle(packet->len) + packet->len;
}

SEC("socket")
int tail_from(struct __sk_buff *packet)
{
	bpf_tail_call(packet, &targets, 0);
	return 0;
}

SEC("socket")
int tail_to(struct __sk_buff *packet)
{
	return packet->len;
}

SEC("xdp")
int dispatched(struct xdp_md *packet)
{
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
