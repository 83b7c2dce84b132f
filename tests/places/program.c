// SPDX-License-Identifier: GPL-2.0-only
/* Samples a chain in the program itself, however that is linked, or in files that it maps. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "own-samples.h"
#include "walk.h"

#define USAGE "usage: program own | born | visit UID FILE... | flood UID FILE..."

/* The kernel maps 64 KiB around a fault. So far from _start, _init has a fault of its own. */
asm(".pushsection .text.unlikely; .skip 65536; .popsection");

/* Samples each page fault of a new run of this program, which exits at once. */
static void watch_birth(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS,
		.disabled = 1, .enable_on_exec = 1, .exclude_kernel = 1,
	};
	struct ring *faults;
	pid_t child = spawn();

	if (!child) {
		raise(SIGSTOP);
		execl("/proc/self/exe", "program", "entries", NULL);
		err(1, "cannot run again");
	}
	waitpid(child, NULL, WUNTRACED);
	faults = sample(attr, child);
	kill(child, SIGCONT);
	waitpid(child, NULL, 0);
	print_samples(faults, "fault");
}

static void print_entries(void)
{
	printf("entries %lx %lx\n", (long)entry_of((char *)getauxval(AT_BASE)),
	       getauxval(AT_ENTRY));
	printf("vdso %lx\n", getauxval(AT_SYSINFO_EHDR));
	fflush(stdout);
	/* The destructors of the C runtime have no CFI. */
	_exit(0);
}

/* One at a time, since a sample asks for all files of its process. */
static void visit(char **paths)
{
	for (; *paths; paths++) {
		int file = open_file(*paths, O_RDONLY);
		char *image = map_code(file);

		observe(entry_of(image));
		munmap(image, lseek(file, 0, SEEK_END));
		close(file);
	}
}

/* A new ctime makes each file unknown again, so the worker never runs out of work. */
static void flood(char **paths)
{
	char *image = NULL;

	for (char **path = paths; *path; path++)
		image = map_code(open_file(*path, O_RDONLY));
	for (;; usleep(100000)) {
		for (char **path = paths; *path; path++)
			chmod(*path, 0755);
		observe_once(entry_of(image), "first");
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, USAGE);
	if (!strcmp(argv[1], "entries"))
		print_entries();
	watch(SYS_getppid);
	if (!strcmp(argv[1], "own")) {
		observe(chain);
	} else if (!strcmp(argv[1], "born")) {
		observe(chain);
		watch_birth();
	} else if (!strcmp(argv[1], "visit") && argc > 3) {
		require(setuid(atoi(argv[2])), "become another user");
		visit(argv + 3);
	} else if (!strcmp(argv[1], "flood") && argc > 3) {
		require(setuid(atoi(argv[2])), "become another user");
		flood(argv + 3);
	} else {
		errx(2, USAGE);
	}
	return 0;
}
