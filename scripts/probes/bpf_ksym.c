// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>

const size_t size = sizeof(struct bpf_ksym);
