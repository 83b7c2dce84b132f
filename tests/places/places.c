// SPDX-License-Identifier: GPL-2.0-only
/* Samples a chain in one odd place. It may change LIBRARY; OTHER is a build with other frames. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "own-samples.h"
#include "walk.h"

#define PAGE 4096
#define HUGE_PAGE (2 << 20)
#define KERNEL_TEXT ((uintptr_t)0xffffffff81000000)
/* Those of inner(), middle() and chain(). */
#define TEXT_PAGES 3
#define CROWD 4000

static const char *library, *other;
static void *handle;
static char *entry;

static char *load(const char *path)
{
	handle = dlopen(path, RTLD_NOW);
	if (!handle)
		errx(1, "%s", dlerror());
	entry = dlsym(handle, "chain");
	return entry;
}

static char *text(void)
{
	return entry - (TEXT_PAGES - 1) * PAGE;
}

/* Returns @to. */
static int copy(const char *from, int to)
{
	int file = open_file(from, O_RDONLY);
	char block[PAGE];

	for (ssize_t size; (size = read(file, block, sizeof(block))) > 0;)
		require(write(to, block, size), "copy %s", from);
	close(file);
	return to;
}

static void loaded(void)
{
	observe(load(library));
}

static void among_kernel_addresses(void)
{
	the_walk.decoy = KERNEL_TEXT;
	loaded();
}

/* The worker passes many mappings before it meets a library, and is preempted meanwhile. */
static void crowded(void)
{
	char *pages;

	load(library);
	pages = mmap(NULL, CROWD * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < CROWD; i += 2)
		require(mprotect(pages + i * PAGE, PAGE, PROT_READ), "split a mapping");
	for (int i = 0; i < 2 * sysconf(_SC_NPROCESSORS_ONLN); i++)
		if (!spawn())
			for (;;)
				;
	observe(entry);
}

static void deleted(void)
{
	load(library);
	require(unlink(library), "delete the library");
	observe(entry);
}

static void in_memfd(void)
{
	observe(entry_of(map_code(copy(library, memfd_create("chain", 0)))));
}

static void in_huge_page(void)
{
	char line[128];
	long kib = 0;
	FILE *maps;

	require(truncate(library, HUGE_PAGE), "extend the library");
	observe(entry_of(map_code(open_file(library, O_RDONLY))));
	for (maps = fopen("/proc/self/smaps", "r"); !kib && fgets(line, sizeof(line), maps);)
		if (sscanf(line, "ShmemPmdMapped: %ld", &kib) != 1)
			kib = 0;
	if (!kib)
		errx(1, "the kernel has mapped no huge page");
}

static void in_hugetlbfs(void)
{
	int file = require(memfd_create("chain", MFD_HUGETLB), "open hugetlbfs");
	void *page;

	require(ftruncate(file, HUGE_PAGE), "size the file");
	page = mmap(NULL, HUGE_PAGE, PROT_WRITE, MAP_SHARED, file, 0);
	require(read(open_file(library, O_RDONLY), page, HUGE_PAGE), "fill a huge page");
	munmap(page, HUGE_PAGE);
	observe(entry_of(map_code(file)));
}

/* Once it has a table, stores through a shared mapping make it the other library. */
static void writable(void)
{
	int file = open_file(library, O_RDWR);
	size_t size = lseek(file, 0, SEEK_END);
	char *image = map_code(file), *shared;

	if (other)
		observe(entry_of(image));
	shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	require(read(open_file(other ?: library, O_RDONLY), shared, size), "store the library");
	__builtin___clear_cache(image, image + size);
	observe(entry_of(image));
}

/* The page of middle() is anonymous, and holds the other build's, which has a frame record. */
static void beside_jit_code(void)
{
	char *image = map_code(open_file(library, O_RDONLY)), *middle;

	entry = entry_of(image);
	observe(entry);
	middle = mmap(entry - PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	require(pread(open_file(other, O_RDONLY), middle, PAGE, middle - image), "copy the code");
	__builtin___clear_cache(middle, middle + PAGE);
	observe(entry);
}

static PROBED void drop_and_sample(struct walk *walk)
{
	ENTER(walk);
	require(madvise(text(), TEXT_PAGES * PAGE, MADV_DONTNEED), "drop the text");
	sample_here(walk);
	LEAVE(walk);
}

static PROBED void page_out_and_sample(struct walk *walk)
{
	unsigned char cached[TEXT_PAGES];

	ENTER(walk);
	require(madvise(text(), TEXT_PAGES * PAGE, MADV_DONTNEED), "drop the text");
	/* The kernel keeps a large folio while any part of it is mapped. */
	require(madvise(text() - PAGE, (TEXT_PAGES + 2) * PAGE, MADV_DONTNEED), "drop the rest");
	posix_fadvise(open_file(library, O_RDONLY), 0, 0, POSIX_FADV_DONTNEED);
	require(mincore(text(), TEXT_PAGES * PAGE, cached), "look for the text");
	if (!memchr(cached, 0, sizeof(cached)))
		errx(1, "the text is still in the page cache");
	sample_here(walk);
	LEAVE(walk);
}

/* A child inherits no page table entries of text. */
static PROBED void fork_and_sample(struct walk *walk)
{
	ENTER(walk);
	if (!spawn()) {
		watch(SYS_getppid);
		sample_here(walk);
		_exit(0);
	}
	wait(NULL);
	LEAVE(walk);
}

static void exchange(void (*change)(void))
{
	char *before = load(library);

	observe(before);
	dlclose(handle);
	change();
	if (load(library) != before)
		errx(1, "the address was not reused");
	observe(entry);
}

static void take_other(void)
{
	library = other;
}

static void rename_other(void)
{
	require(rename(other, library), "replace the library");
}

static void write_other(bool anew)
{
	struct stat old, new;
	int file;

	stat(library, &old);
	if (anew)
		unlink(library);
	file = copy(other, open_file(library, O_WRONLY | O_CREAT));
	require(futimens(file, (struct timespec[]){ old.st_atim, old.st_mtim }), "keep the time");
	fstat(file, &new);
	close(file);
	if (new.st_size != old.st_size || new.st_ino != old.st_ino)
		errx(1, "the size or the inode number has changed");
}

static void rewrite(void)
{
	write_other(false);
}

static void recreate(void)
{
	write_other(true);
}

static struct perf_event_attr probe(bool on_return)
{
	Dl_info where;

	dladdr(load(library), &where);
	return uprobe_event(library, entry - (char *)where.dli_fbase, on_return);
}

/* Either kind gives the process a private copy of the page. */
static void under_probe(bool on_return)
{
	struct perf_event_attr attr = probe(on_return);

	require(open_event(&attr, 0, -1), "set a uprobe");
	observe(entry);
}

static void under_uprobe(void)
{
	under_probe(false);
}

static void under_uretprobe(void)
{
	under_probe(true);
}

/* The sample was taken before middle() and inner() were called. */
static void report_hit(struct walk *walk)
{
	walk->depth -= 2;
	report((uintptr_t)entry);
	walk->depth += 2;
}

static void at_uprobe(void)
{
	samples = sample(probe(false), 0);
	observe(entry);
}

/* Each raises SIGILL, in the second case while only a scratch register leads to the CFA. */
__attribute__((visibility("hidden"))) void trap(void), trap_off_the_stack(void);

#ifdef __aarch64__
#define PC(context) ((context)->uc_mcontext.pc)
#define TRAP_SIZE 4
#define TRAP "udf 0\n"
#define LEAVE_STACK "mov x10, sp; .cfi_def_cfa_register x10; sub sp, sp, 256\n"
#define BACK_TO_STACK "mov sp, x10; .cfi_def_cfa_register sp\n"
#else
#ifdef __x86_64__
#define PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define SP "%rsp"
#define SCRATCH "%r11"
#else
#define PC(context) ((context)->uc_mcontext.gregs[REG_EIP])
#define SP "%esp"
#define SCRATCH "%ecx"
#endif
#define TRAP_SIZE 2
#define TRAP "ud2\n"
#define LEAVE_STACK "mov " SP "," SCRATCH "; .cfi_def_cfa_register " SCRATCH "; sub $256," SP "\n"
#define BACK_TO_STACK "mov " SCRATCH "," SP "; .cfi_def_cfa_register " SP "\n"
#endif

asm(".pushsection .text\n"
".balign 4\n"
"trap: .cfi_startproc\n" TRAP "ret; .cfi_endproc\n"
"trap_off_the_stack: .cfi_startproc\n" LEAVE_STACK TRAP BACK_TO_STACK "ret; .cfi_endproc\n"
".popsection");

static void (*trapping)(void) = trap;

static PROBED void handler(int signal, siginfo_t *info, void *context)
{
	NOTE(&the_walk, PC((ucontext_t *)context));
	ENTER(&the_walk);
	sample_here(&the_walk);
	the_walk.depth -= 2;
	PC((ucontext_t *)context) += TRAP_SIZE;
}

static PROBED void trap_and_sample(struct walk *walk)
{
	ENTER(walk);
	sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
		  NULL);
	call(trapping, 0, 0);
	LEAVE(walk);
}

static void interrupted_off_the_stack(void)
{
	trapping = trap_off_the_stack;
	loaded();
}

static void *vdso_clock;

/* For this clock the vDSO asks the kernel. Its own frames are not known: 0 stands for them. */
static PROBED void read_clock(struct walk *walk)
{
	struct timespec time;

	ENTER(walk);
	call(vdso_clock, CLOCK_PROCESS_CPUTIME_ID, (uintptr_t)&time);
	walk->depth += 2;
	report(0);
	walk->depth -= 3;
}

static void in_vdso(void)
{
	void *vdso = dlopen(sizeof(long) == 4 ? "linux-gate.so.1" : "linux-vdso.so.1", RTLD_NOW);

	vdso_clock = dlsym(vdso, "__vdso_clock_gettime") ?: dlsym(vdso, "__kernel_clock_gettime");
	printf("vdso %lx\n", getauxval(AT_SYSINFO_EHDR));
	watch(SYS_clock_gettime);
	loaded();
}

static const struct place {
	const char *name;
	void (*run)(void);
	void (*bottom)(struct walk *walk);
	/* With this, the library is unloaded, changed, and loaded again. */
	void (*change)(void);
} places[] = {
	{ "loaded", loaded },
	{ "kernel-decoy", among_kernel_addresses },
	{ "crowded", crowded },
	{ "deleted", deleted },
	{ "memfd", in_memfd },
	{ "huge-page", in_huge_page },
	{ "hugetlbfs", in_hugetlbfs },
	{ "writable", writable },
	{ "beside-jit", beside_jit_code },
	{ "dropped", loaded, drop_and_sample },
	{ "paged-out", loaded, page_out_and_sample },
	{ "forked", loaded, fork_and_sample },
	{ "reused", .change = take_other },
	{ "reused-dropped", .change = take_other, .bottom = drop_and_sample },
	{ "replaced", .change = rename_other },
	{ "rewritten", .change = rewrite },
	{ "recreated", .change = recreate },
	{ "uprobe", under_uprobe },
	{ "uretprobe", under_uretprobe },
	{ "uprobe-hit", at_uprobe, report_hit },
	{ "signal", loaded, trap_and_sample },
	{ "signal-odd-cfa", interrupted_off_the_stack, trap_and_sample },
	{ "vdso", in_vdso, read_clock },
};

int main(int argc, char **argv)
{
	for (const struct place *place = places; argc > 2 && place < (&places)[1]; place++) {
		if (strcmp(argv[1], place->name))
			continue;
		library = argv[2];
		other = argv[3];
		the_walk.bottom = place->bottom ?: sample_here;
		watch(SYS_getppid);
		if (place->change)
			exchange(place->change);
		else
			place->run();
		return 0;
	}
	errx(2, "usage: places PLACE LIBRARY [OTHER]");
}
