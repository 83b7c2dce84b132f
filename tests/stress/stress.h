/* SPDX-License-Identifier: GPL-2.0-only */
/* The workers of a stress run. Each is a process that goes on until it is killed, or fails. */
#ifndef STRESS_H
#define STRESS_H

#include <stdatomic.h>

#include "support.h"

#define BIN "/tmp/bin/"
#define PARAMETERS "/sys/module/callchain_fix/parameters/"
#define SYSFS "/sys/kernel/callchain_fix/"
#define CPUS 2

enum source { SOURCE_TIMER, SOURCE_NMI, SOURCE_TRACEPOINT, SOURCE_BPF, SOURCE_COUNT };

struct shared {
	atomic_long stacks[SOURCE_COUNT];
	atomic_long toggles, toggles_wanted, hotplugs, bpf_loads, other_loads;
	/* The workers that are between switching a fixup off and on again. */
	atomic_int toggling;
};

extern struct shared *shared;
extern char **fixups;
extern int fixup_count;
/* How many times slower than a stock kernel this one is. */
extern int slowness;

void samplers_prepare(void);
void sample(int source);

void toggle_fixups(int unused);
void replug_cpu(int unused);
void reload_other_code(int unused);

/* Returns false if the file, or its module, is gone. */
bool write_text(const char *path, const char *text);
void load_module(const char *name, const char *parameters);
void unload_module(const char *name);

#endif
