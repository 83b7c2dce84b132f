// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>

const size_t offset = offsetof(struct address_space, invalidate_lock);
