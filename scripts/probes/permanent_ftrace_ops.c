// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

const int flag = FTRACE_OPS_FL_PERMANENT;
