// SPDX-License-Identifier: GPL-2.0-only
/* The truth comes from the compiler's return addresses, and above observe() from libgcc. */
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "own-samples.h"
#include "walk.h"

#define HUGE_PAGE (2UL << 20)

struct walk the_walk = { sample_here };
struct ring *samples;
static const char *round_label;
static uintptr_t after_call;

/* Unlike sample_system_call(), it leaves untouched pages absent. */
struct ring *watch_at_most(int number, int max_stack)
{
	struct perf_event_attr attr = tracepoint_event("raw_syscalls/sys_enter");
	struct ring *ring;
	char filter[32];
	int event;

	attr.disabled = 1;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = max_stack;
	attr.exclude_callchain_kernel = 1;
	event = require(open_event(&attr, 0, -1), "open a sampling event");
	snprintf(filter, sizeof(filter), "id == %d", number);
	require(ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter), "filter the system calls");
	ring = ring_map(event);
	require(ioctl(event, PERF_EVENT_IOC_ENABLE), "start sampling");
	return ring;
}

void watch(int number)
{
	samples = watch_at_most(number, 0);
}

PROBED void call(const void *function, uintptr_t first, uintptr_t second)
{
	ENTER(&the_walk);
	NOTE(&the_walk, after_call);
	((void (*)(uintptr_t, uintptr_t))function)(first, second);
	the_walk.depth -= 2;
}

static PROBED void store_return_address(uintptr_t *to)
{
	*to = (uintptr_t)__builtin_return_address(0);
}

static __attribute__((constructor)) void learn_addresses(void)
{
	call(store_return_address, (uintptr_t)&after_call, 0);
	store_return_address(&the_walk.decoy);
	printf("decoy %" PRIxPTR "\n", the_walk.decoy);
	fflush(stdout);
}

void report(uintptr_t ip)
{
	print_samples(samples, round_label);
	printf("%s-true %" PRIxPTR, round_label, ip);
	for (int i = the_walk.depth; i--;)
		printf(" %" PRIxPTR, the_walk.callers[i]);
	putchar('\n');
	fflush(stdout);
}

PROBED void sample_here(struct walk *walk)
{
	extern const char after_system_call[] __attribute__((visibility("hidden")));

	ENTER(walk);
#ifdef __aarch64__
	asm volatile("mov x8, %0; svc 0; after_system_call:" :: "i"(SYS_getppid)
		     : "x0", "x8", "memory");
#elif defined(__x86_64__)
	asm volatile("mov %0, %%eax; syscall; after_system_call:" :: "i"(SYS_getppid)
		     : "rax", "rcx", "r11", "memory");
#else
	asm volatile("mov %0, %%eax; int $0x80; after_system_call:" :: "i"(SYS_getppid)
		     : "eax", "memory");
#endif
	report((uintptr_t)after_system_call);
	LEAVE(walk);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *walk)
{
	if (_Unwind_GetIP(frame))
		NOTE((struct walk *)walk, _Unwind_GetIP(frame));
	return _URC_NO_REASON;
}

PROBED void observe_once(const void *entry, const char *label)
{
	static struct walk newest_first;

	newest_first.depth = 0;
	_Unwind_Backtrace(note_frame, &newest_first);
	/* The first is in this function. */
	while (--newest_first.depth)
		NOTE(&the_walk, newest_first.callers[newest_first.depth]);
	round_label = label;
	call(entry, (uintptr_t)&the_walk, 0);
	the_walk.depth = 0;
}

void observe(const void *entry)
{
	observe_once(entry, "first");
	await_pending_tables();
	observe_once(entry, "ready");
}

char *map_code(int file)
{
	size_t size = require(lseek(file, 0, SEEK_END), "measure a file");
	char *room = mmap(NULL, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *image = mmap(room + -(uintptr_t)room % HUGE_PAGE, size, PROT_READ | PROT_EXEC,
			   MAP_PRIVATE | MAP_FIXED, file, 0);

	require(image == MAP_FAILED ? -1 : 0, "map a file");
	return image;
}

void *entry_of(char *image)
{
	return image + ((ElfW(Ehdr) *)image)->e_entry;
}

int open_file(const char *path, int flags)
{
	return require(open(path, flags, 0755), "open %s", path);
}
