// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uprobes.h>

size_t probe = offsetof(struct uprobe_task, auprobe);
