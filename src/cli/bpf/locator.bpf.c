// SPDX-License-Identifier: GPL-2.0-only
/* Finds the code of the calling task's classic filters, for which the kernel has no symbol. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#include "kernel_word.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_prog {
	__u32 jited_len;
	unsigned int (*bpf_func)(const void *context, const struct bpf_insn *insns);
};

struct seccomp_filter {
	struct bpf_prog *prog;
};

struct seccomp {
	struct seccomp_filter *filter;
};

struct sk_filter {
	struct bpf_prog *prog;
};

struct sock {
	struct sk_filter *sk_filter;
};

struct socket {
	struct sock *sk;
};

struct file {
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	struct files_struct *files;
	struct seccomp seccomp;
};

#pragma clang attribute pop

/* The start and the size of the code, and from the command a socket's descriptor. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 3 * sizeof(__u64));
} located SEC(".maps");

static __always_inline __u64 *location(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&located, &key);
}

static __always_inline int locate(struct bpf_prog *program)
{
	__u64 *code = location();

	if (code) {
		code[0] = (kernel_word_t)(long)BPF_CORE_READ(program, bpf_func);
		code[1] = BPF_CORE_READ(program, jited_len);
	}
	return 0;
}

SEC("perf_event")
int seccomp_filter(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	return locate(BPF_CORE_READ(task, seccomp.filter, prog));
}

SEC("perf_event")
int socket_filter(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	__u64 *asked = location();
	struct socket *socket;
	struct file *file;

	if (!asked)
		return 0;
	bpf_probe_read_kernel(&file, sizeof(file), (kernel_word_t *)files + asked[2]);
	socket = BPF_CORE_READ(file, private_data);
	return locate(BPF_CORE_READ(socket, sk, sk_filter, prog));
}

char LICENSE[] SEC("license") = "GPL";
