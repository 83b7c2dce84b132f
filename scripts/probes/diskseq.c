// SPDX-License-Identifier: GPL-2.0-only
#include <linux/blkdev.h>

const size_t offset = offsetof(struct gendisk, diskseq);
