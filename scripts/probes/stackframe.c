// SPDX-License-Identifier: GPL-2.0-only
#include <asm/stacktrace.h>

const size_t size = sizeof(struct stackframe);
