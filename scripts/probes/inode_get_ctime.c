// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>

typeof(inode_get_ctime) *const getter = inode_get_ctime;
