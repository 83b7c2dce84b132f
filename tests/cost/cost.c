// SPDX-License-Identifier: GPL-2.0-only
/*
 * cost SOURCE STACKS SHAPE SIZE [MAX_STACK]: prints the instructions that a stack adds to a sample,
 * perf's bytes after a slash, and then its frames. SOURCE is none, perf, dwarf, bpf, or the address
 * of a breakpoint. STACKS names kernel, user or both. The counts hold only under -icount, where the
 * TSC counts instructions.
 */
#include <bpf/libbpf.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cost.h"

#define ROUNDS 51
/* What `perf record --call-graph dwarf` asks for: all registers but four segments', and 8 KiB. */
#define DWARF_REGISTERS 0xff0fff
#define DWARF_STACK 8192

struct sample {
	struct perf_event_header header;
	uint64_t count, frames[];
};

/* The same as in cost.bpf.c. */
struct wishes {
	int kernel, user, taken;
};

/* Times a system call. The first `ret` is never reached. */
asm(".globl on_forged_stack\n"
	"on_forged_stack: push %rbp; mov %rsp, %r8; mov %rdi, %rsp; mov %rsi, %rbp\n"
	"rdtsc; mov %eax, %r9d; mov $110, %eax; syscall; rdtsc; sub %r9d, %eax; jnz 1f; ret\n"
	"1: mov %r8, %rsp; pop %rbp; ret\n");
_Static_assert(SYS_getppid == 110, "the number above");

static const struct shape *shape;
static int size;
static struct ring *ring;
static const struct sample *last_sample;

static int by_value(const void *one, const void *other)
{
	return (*(uint64_t *)one > *(uint64_t *)other) - (*(uint64_t *)one < *(uint64_t *)other);
}

/* The median leaves out the rounds with a timer tick or a cold cache. */
static uint64_t measure(void)
{
	const struct sample *sample;
	uint64_t costs[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		costs[i] = shape->run(size);
		while (ring && (sample = ring_next(ring, PERF_RECORD_SAMPLE)))
			last_sample = sample;
	}
	qsort(costs, ROUNDS, sizeof(*costs), by_value);
	return costs[ROUNDS / 2];
}

static uint64_t measure_samples(struct perf_event_attr attr, uint64_t sample_type)
{
	uint64_t cost;
	int event;

	attr.sample_type = sample_type;
	event = require(open_event(&attr, 0, -1), "open the event");
	ring = ring_map(event);
	last_sample = NULL;
	cost = measure();
	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
	if (!last_sample)
		errx(1, "perf took no sample");
	return cost;
}

static void print_added(struct perf_event_attr attr, uint64_t sample_type)
{
	uint64_t bare = measure_samples(attr, 0), bare_size = last_sample->header.size;

	printf("%" PRIu64, measure_samples(attr, sample_type) - bare);
	printf("/%" PRIu64, last_sample->header.size - bare_size);
}

static void for_dwarf(struct perf_event_attr attr)
{
	attr.sample_regs_user = DWARF_REGISTERS;
	attr.sample_stack_user = DWARF_STACK;
	print_added(attr, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
}

static void through_perf(struct perf_event_attr attr, struct wishes wishes)
{
	attr.exclude_callchain_kernel = !wishes.kernel;
	attr.exclude_callchain_user = !wishes.user;
	print_added(attr, PERF_SAMPLE_CALLCHAIN);
	for (uint64_t i = 0; i < last_sample->count; i++)
		if (last_sample->frames[i] < PERF_CONTEXT_MAX)
			printf(" %" PRIx64, last_sample->frames[i]);
}

static void through_bpf(struct perf_event_attr attr, struct wishes wishes)
{
	struct bpf_object *object = bpf_object__open("/tmp/bin/cost.bpf.o");
	int event = require(open_event(&attr, 0, -1), "open the event"), key = 0;
	struct bpf_map *map;
	uint64_t bare;

	require(object ? bpf_object__load(object) : -1, "load the BPF program");
	require(ioctl(event, PERF_EVENT_IOC_SET_BPF,
		      bpf_program__fd(bpf_object__next_program(object, NULL))), "attach it");
	map = bpf_object__find_map_by_name(object, ".bss");
	bare = measure();
	require(bpf_map__update_elem(map, &key, sizeof(key), &wishes, sizeof(wishes), 0), "ask");
	printf("%" PRIu64, measure() - bare);
	require(bpf_map__lookup_elem(map, &key, sizeof(key), &wishes, sizeof(wishes), 0), "read");
	if (wishes.taken < ROUNDS * (wishes.kernel + wishes.user))
		errx(1, "BPF took only %d stacks", wishes.taken);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr;
	struct wishes wishes = {};

	if (argc < 5)
		errx(2, "usage: cost SOURCE STACKS SHAPE SIZE [MAX_STACK]");
	size = atoi(argv[4]);
	shape = prepare_shape(argv[3], size);

	wishes.kernel = !!strcmp(argv[2], "user");
	wishes.user = !!strcmp(argv[2], "kernel");
	attr = strncmp(argv[1], "0x", 2) ? tracepoint_event("raw_syscalls/sys_enter") :
					   breakpoint_event(strtoull(argv[1], NULL, 16));
	attr.sample_period = 1;
	attr.sample_max_stack = argc > 5 ? atoi(argv[5]) : 0;

	if (!strcmp(argv[1], "none"))
		printf("%" PRIu64, measure());
	else if (!strcmp(argv[1], "bpf"))
		through_bpf(attr, wishes);
	else if (!strcmp(argv[1], "dwarf"))
		for_dwarf(attr);
	else
		through_perf(attr, wishes);
	putchar('\n');
	return 0;
}
