// SPDX-License-Identifier: GPL-2.0-only
/* What changes under the module: its parameters, the CPUs, and other code in the kernel. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stress.h"

bool write_text(const char *path, const char *text)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);
	long written = file < 0 ? -1 : write(file, text, strlen(text));

	if (errno != ENOENT && errno != ENODEV)
		require(written, "write %s to %s", text, path);
	if (file >= 0)
		close(file);
	return written > 0;
}

void load_module(const char *name, const char *parameters)
{
	char path[64];
	int file;

	snprintf(path, sizeof(path), BIN "%s.ko", name);
	file = require(open(path, O_RDONLY | O_CLOEXEC), "open %s", path);
	require(syscall(SYS_finit_module, file, parameters, 0), "load %s", name);
	close(file);
}

void unload_module(const char *name)
{
	require(syscall(SYS_delete_module, name, O_NONBLOCK), "unload %s", name);
}

static void switch_fixups(int first, int count, const char *value)
{
	char path[128];

	for (int i = first; i < first + count; i++) {
		snprintf(path, sizeof(path), PARAMETERS "%s", fixups[i % fixup_count]);
		shared->toggles += write_text(path, value);
	}
}

void toggle_fixups(int unused)
{
	for (;; sleep_up_to(50)) {
		/* Only with all of its fixups off does a walk's hook come off. */
		int first = random() % fixup_count, count = random() % 24 ? 1 : fixup_count;

		if (shared->toggles >= shared->toggles_wanted)
			continue;
		shared->toggling++;
		switch_fixups(first, count, "0");
		switch_fixups(first, count, "1");
		/* While these are on, they stand in for user_caller. */
		write_text(PARAMETERS "unwind_tables", random() % 4 ? "1" : "0");
		write_text(PARAMETERS "frameless", random() % 2 ? "1" : "0");
		write_text(PARAMETERS "scan_limit", random() % 2 ? "100" : random() % 4 ? "1" :
			   "0");
		write_text("/sys/kernel/callchain_fix/exempt", random() % 4 ? "0" : "1");
		shared->toggling--;
	}
}

static void read_names(void)
{
	int file = open(SYSFS "unwind_tables/names", O_RDONLY | O_CLOEXEC);
	char text[256];

	if (file < 0)
		return;
	while (read(file, text, sizeof(text)) > 0)
		;
	close(file);
}

void squeeze_tables(int unused)
{
	for (;; sleep_up_to(1000 * slowness)) {
		read_names();
		if (random() % 4 == 0)
			shared->cache_drops += write_text("/proc/sys/vm/drop_caches", "3");
		write_text(PARAMETERS "table_memory", random() % 4 ? "1" : "64");
	}
}

void replug_cpu(int unused)
{
	for (;;) {
		write_text(CPU_ONLINE, "0");
		sleep_up_to(500);
		shared->hotplugs += write_text(CPU_ONLINE, "1");
		sleep_up_to(10000);
	}
}

static void run_classic_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
		BPF_STMT(BPF_RET | BPF_K, 1),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };
	int ends[2];
	char byte = 0;

	require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), "make sockets");
	require(setsockopt(ends[0], SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)),
		"attach a filter");
	for (int i = 0; i < 20; i++)
		require(write(ends[1], &byte, 1) < 0 ? -1 : read(ends[0], &byte, 1), "send a byte");
	close(ends[0]);
	close(ends[1]);
}

static unsigned long address_of_recursion(void)
{
	FILE *file = fopen("/sys/module/recursion/parameters/address", "re");
	unsigned long address;

	require(file && fscanf(file, "%lu", &address) == 1 ? 0 : -1, "find recurse()");
	fclose(file);
	return address;
}

/* The other module sleeps under its own frames, and under a kretprobe on them. */
void reload_other_code(int unused)
{
	struct perf_event_attr attr = kprobe_event(0, true);
	int probe;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	for (;; sleep_up_to(1000 * slowness)) {
		load_module("recursion", "");
		attr.kprobe_addr = address_of_recursion();
		probe = require(open_event(&attr, 0, -1), "open a kretprobe");
		for (int i = 0; i < 4; i++)
			write_text("/sys/module/recursion/parameters/depth", "6");
		close(probe);
		unload_module("recursion");
		shared->other_loads++;
		run_classic_filter();
	}
}
