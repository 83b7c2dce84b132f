/* SPDX-License-Identifier: GPL-2.0-only */
/* Plays the other tracer: sets kprobes, and finds the code that they patch in. */
#ifndef KPROBES_H
#define KPROBES_H

#include "oracle.h"

/* A kernel function that the handler of each of these probes calls. */
#define PROBE_HANDLER "perf_tp_event"

int kprobe_set(uint64_t address, bool on_return);

/* These need the oracle's trigger. ftrace patches the call that ends at this address. */
uint64_t after_patch_site(struct symbol function);
/* Where the call or jump that ends at @end goes, or 0 if there is none. */
uint64_t patched_destination(uint64_t end);
bool patch_is_jump(uint64_t end);

/* A stack taken below TRACED_FUNCTION, learned before that is probed. Sets the trigger. */
struct pending {
	uint64_t address;
	struct stack truth;
};

struct pending pending_learn(void);
void pending_judge(const struct pending *pending);

#endif
