// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sysfs.h>

ssize_t reader(struct file *file, struct kobject *directory, const struct bin_attribute *attribute,
	       char *buffer, loff_t offset, size_t size);

const struct bin_attribute attribute = { .read = reader };
