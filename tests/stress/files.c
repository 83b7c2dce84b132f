// SPDX-License-Identifier: GPL-2.0-only
/* Starts one process after another, each of which runs code from files that it treats badly. */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"
#include "specimen.h"

#define SPECIMEN BIN "specimen.so"
#define PLACES 4
#define VISITS 12
#define FIRST_USER 1000
#define UNMOUNT_SECONDS 30

struct shared *shared;
int slowness;
struct image specimen_image;

static struct image real_images[3];
static size_t real_count;
static pid_t (*ask_parent)(void) = getppid;

static struct image read_image(const char *path, size_t entry)
{
	int file = require(open(path, O_RDONLY | O_CLOEXEC), "open %s", path);
	struct image image = { .size = lseek(file, 0, SEEK_END), .entry = entry };

	image.bytes = mmap(NULL, image.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	require(image.bytes == MAP_FAILED ? -1 : 0, "map %s", path);
	close(file);
	return image;
}

static void read_images(void)
{
	Dl_info libc, loader;

	specimen_image = read_image(SPECIMEN, 0);
	specimen_image.entry = ((ElfW(Ehdr) *)specimen_image.bytes)->e_entry;
	if (!dladdr(getppid, &libc) || !dladdr((void *)getauxval(AT_BASE), &loader))
		errx(1, "cannot find the C library");
	real_images[real_count++] = read_image(libc.dli_fname,
					       (char *)getppid - (char *)libc.dli_fbase);
	real_images[real_count++] = read_image(loader.dli_fname, 0);
	if (!access(BIN "misbehave32", F_OK))
		real_images[real_count++] = read_image(BIN "misbehave32", 0);
}

static int write_image(int file, const struct image *image)
{
	require(pwrite(require(file, "create a file"), image->bytes, image->size, 0),
		"write a file");
	return file;
}

static int new_file(const struct image *image)
{
	return write_image(random() % 2 ? memfd_create("forged\n\\\377", MFD_CLOEXEC) :
			   open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0700), image);
}

static int forged_file(struct image image, void (*forge)(struct image *image), int file)
{
	image.bytes = memcpy(malloc(image.size), image.bytes, image.size);
	forge(&image);
	file = file < 0 ? new_file(&image) : write_image(file, &image);
	free(image.bytes);
	shared->forged_files++;
	return file;
}

char *map_code(int file, size_t size, int place)
{
	char *code = mmap((char *)FORGED_START + FORGED_SPAN / PLACES * place, size,
			  PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);

	require(code == MAP_FAILED ? -1 : 0, "map a file");
	return code;
}

static void visit(void)
{
	for (int calls = 0; calls < 4; calls++) {
		ask_parent();
		for (int i = 0; i < 2000; i++)
			KEEP_FRAME();
	}
	sleep_up_to(10 * slowness);
}

void run_specimen(const char *code)
{
	((typeof(&specimen))(code + specimen_image.entry))(visit, KERNEL_BAIT);
}

static void run_for_a_while(const char *code)
{
	for (int i = 0; i < VISITS; i++)
		run_specimen(code);
}

static void run_forgeries(void (*forge)(struct image *image))
{
	char *code[PLACES];

	for (int i = 0; i < PLACES; i++)
		code[i] = map_code(forged_file(specimen_image, forge, -1), specimen_image.size, i);
	for (int i = 0; i < 2 * VISITS; i++)
		run_specimen(code[i % PLACES]);
}

static void run_liars(void)
{
	run_forgeries(write_lies);
}

static void run_mutants(void)
{
	run_forgeries(mutate);
}

/* The new copy of the specimen makes a sample ask for all files of the process. */
static void run_real_mutant(void)
{
	struct image real = real_images[random() % real_count];
	char *code = map_code(forged_file(real, mutate, -1), real.size, 1);

	if (real.entry)
		ask_parent = (void *)(code + real.entry);
	run_for_a_while(map_code(new_file(&specimen_image), specimen_image.size, 0));
}

static void wait_for_code(int signal)
{
	sleep_up_to(10);
}

static void *run_for_ever(void *code)
{
	for (;;)
		run_specimen(code);
	return NULL;
}

/* A large file is cut too, because that takes long enough to read. */
static void rewrite_while_mapped(void)
{
	const struct image *real = &real_images[random() % real_count];
	const size_t code_end = (specimen_image.entry + PAGE) & -PAGE;
	int file = new_file(&specimen_image), large = new_file(real);
	pthread_t thread;

	signal(SIGBUS, wait_for_code);
	map_code(large, real->size, 1);
	pthread_create(&thread, NULL, run_for_ever, map_code(file, specimen_image.size, 0));
	for (int i = 0; i < 4; i++) {
		sleep_up_to(40 * slowness);
		require(ftruncate(file, random() % 2 ? 0 : code_end + random() % 256) ?:
			ftruncate(large, random() % real->size), "truncate a file");
		sleep_up_to(10 * slowness);
		forged_file(specimen_image, random() % 2 ? write_lies : mutate, file);
		shared->rewrites++;
	}
}

static void write_through_mapping(void)
{
	struct image alias = specimen_image;
	int file = new_file(&alias);

	alias.bytes = mmap(NULL, alias.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	require(alias.bytes == MAP_FAILED ? -1 : 0, "map a file for writing");
	run_for_a_while(map_code(file, alias.size, 0));
	write_lies(&alias);
	munmap(alias.bytes, alias.size);
	run_for_a_while(map_code(file, alias.size, 0));
	shared->rewrites++;
}

static void await_child(const char *doing)
{
	int status;

	if (require(wait(&status), "wait") && status)
		errx(1, "%s has ended with status %#x", doing, status);
}

/* Each library gets the address of the one before, and each child has touched none of its text. */
static void open_and_fork(void)
{
	for (int i = 0; i < VISITS / 2; i++) {
		int file = random() % 2 ? new_file(&specimen_image) : open(SPECIMEN, O_RDONLY);
		void *library;
		char path[32];

		snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
		library = dlopen(path, RTLD_LAZY);
		if (!library)
			errx(1, "%s", dlerror());
		if (!spawn()) {
			run_specimen((char *)dlsym(library, "specimen") - specimen_image.entry);
			_exit(0);
		}
		run_specimen((char *)dlsym(library, "specimen") - specimen_image.entry);
		dlclose(library);
		close(file);
		await_child("a child of dlopen");
		shared->dlopens++;
	}
}

/* A request holds its file, but only until the table is made. */
static void unmount(const char *path)
{
	for (int tries = 0; umount(path); tries++) {
		if (errno != EBUSY || tries > 10 * UNMOUNT_SECONDS * slowness)
			err(1, "cannot unmount %s", path);
		usleep(100000);
	}
	shared->unmounts++;
}

static void run_and_unmount(void)
{
	bool overlaid;
	char *code;
	int file;

	require(unshare(CLONE_NEWNS) ?: mount("files", MOUNT_POINT, "tmpfs", 0, NULL) ?:
		chdir(MOUNT_POINT) ?: mkdir("lower", 0700) ?: mkdir("other", 0700), "mount tmpfs");
	close(write_image(creat("lower/specimen", 0700), &specimen_image));
	overlaid = random() % 2 &&
		   !mount("files", "lower", "overlay", MS_RDONLY, "lowerdir=lower:other");
	file = require(open("lower/specimen", O_RDONLY), "open a mounted file");
	code = map_code(file, specimen_image.size, 0);
	close(file);
	for (int i = random() % VISITS; i >= 0; i--)
		run_specimen(code);
	munmap(code, specimen_image.size);

	if (overlaid)
		unmount("lower");
	require(chdir("/"), "leave the mount");
	unmount(MOUNT_POINT);
}

int main(int argc, char **argv)
{
	void (*const actions[])(void) = {
		run_mutants, run_liars, write_through_mapping, run_and_unmount, run_liars,
		rewrite_while_mapped, run_mutants, open_and_fork, run_real_mutant,
	};

	if (argc != 4)
		errx(2, "usage: abuse-files SEED SLOWNESS files|fuse");
	srandom(atol(argv[1]));
	slowness = atoi(argv[2]);
	shared = map_counters(0);
	read_images();
	if (!strcmp(argv[3], "fuse"))
		stall_fuse();

	for (size_t next = random();; next++) {
		void (*action)(void) = actions[next % ARRAY_SIZE(actions)];

		if (spawn()) {
			await_child("a process with forged files");
			continue;
		}
		/* Each user has a share of table_memory. */
		if (action != run_and_unmount && action != open_and_fork && random() % 4)
			require(setuid(FIRST_USER + random() % 3), "become a user");
		shared->forgers[shared->forger_count++ % ARRAY_SIZE(shared->forgers)] = getpid();
		action();
		_exit(0);
	}
}
