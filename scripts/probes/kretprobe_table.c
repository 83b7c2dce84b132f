// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>

size_t probe = offsetof(struct kretprobe_instance, hlist);
