/* SPDX-License-Identifier: GPL-2.0-only */
/* The workers of a stress run. Each is a process that goes on until it is killed, or fails. */
#ifndef STRESS_H
#define STRESS_H

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

#define BIN "/tmp/bin/"
#define PARAMETERS "/sys/module/callchain_fix/parameters/"
#define SYSFS "/sys/kernel/callchain_fix/"
#define CPUS 2
#define CPU_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define MOUNT_POINT "/tmp/stress-mount"

/* Forged files are mapped here, and the frames of their code are full of a kernel address. */
#define FORGED_START 0x20000000
#define FORGED_SPAN 0x4000000
#define KERNEL_START ((unsigned long)(sizeof(long) == 8 ? 1ULL << 63 : 0xc0000000))
#define KERNEL_BAIT ((unsigned long)(sizeof(long) == 8 ? 0xffffffff81000000 : 0xc1000000))

enum source { SOURCE_TIMER, SOURCE_NMI, SOURCE_TRACEPOINT, SOURCE_BPF, SOURCE_COUNT };

struct shared {
	atomic_long stacks[SOURCE_COUNT];
	atomic_long toggles, toggles_wanted, hotplugs, bpf_loads, other_loads;
	atomic_long forged_files, rewrites, dlopens, unmounts, fuse_stalls, cache_drops;
	/* The latest processes to map a forged file, and their stacks that passed through one. */
	atomic_int forgers[32];
	atomic_long forger_count, forged_stacks;
	/* The workers that are between switching a fixup off and on again. */
	atomic_int toggling;
};

extern struct shared *shared;
extern char **fixups;
extern int fixup_count;
/* How many times slower than a stock kernel this one is. */
extern int slowness;

/* They are in a file, so that they outlast an exec. */
static inline struct shared *map_counters(int flags)
{
	int file = require(open("/tmp/stress-counters", O_RDWR | flags, 0600), "open the counters");
	void *counters = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	require(counters == MAP_FAILED ? -1 : ftruncate(file, sizeof(*shared)), "map the counters");
	close(file);
	return counters;
}

void samplers_prepare(void);
/* Opens some events for good, after which no sampler makes the kernel patch its text. */
void samplers_hold_events(void);
void sample(int source);

void toggle_fixups(int unused);
void squeeze_tables(int unused);
void replug_cpu(int unused);
void reload_other_code(int unused);

/* Returns false if the file, or its module, is gone. */
bool write_text(const char *path, const char *text);
void load_module(const char *name, const char *parameters);
void unload_module(const char *name);

#endif
