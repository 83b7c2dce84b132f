// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>

#ifdef CONFIG_KRETPROBE_ON_RETHOOK
const size_t offset = offsetof(struct rethook_node, freelist.refs);
#else
const size_t offset = offsetof(struct kretprobe_instance, freelist.refs);
#endif
