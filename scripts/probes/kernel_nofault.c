// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uaccess.h>

typeof(copy_from_kernel_nofault) *const reader = copy_from_kernel_nofault;
