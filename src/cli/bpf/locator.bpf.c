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

/* The start and the size of the code. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 2 * sizeof(__u64));
} located SEC(".maps");

static __always_inline int locate(struct bpf_prog *program)
{
	__u64 code[] = {
		(kernel_word_t)(long)BPF_CORE_READ(program, bpf_func),
		BPF_CORE_READ(program, jited_len),
	};
	__u32 key = 0;

	return bpf_map_update_elem(&located, &key, code, BPF_ANY);
}

SEC("raw_tp")
int seccomp_filter(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	return locate(BPF_CORE_READ(task, seccomp.filter, prog));
}

SEC("raw_tp")
int socket_filter(__u64 *descriptor)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	struct socket *socket;
	struct file *file;

	bpf_probe_read_kernel(&file, sizeof(file), (kernel_word_t *)files + *descriptor);
	socket = BPF_CORE_READ(file, private_data);
	return locate(BPF_CORE_READ(socket, sk, sk_filter, prog));
}

char LICENSE[] SEC("license") = "GPL";
