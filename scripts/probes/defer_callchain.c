// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

const struct perf_event_attr attr = { .defer_callchain = 1 };
