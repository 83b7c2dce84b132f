// SPDX-License-Identifier: GPL-2.0-only
/* Pairs a perf event with a BPF program, so that one hit gives a stack from each source. */
#include <sys/ioctl.h>

#include "observer.h"

struct sample_record {
	struct perf_event_header header;
	uint64_t count;
	uint64_t addresses[];
};

static struct peek peek(struct observer *observer, uint64_t address)
{
	struct peek asked = { .address = address };

	array_write(observer->object, "peeked", &asked);
	program_run(observer->peeker);
	array_read(observer->object, "peeked", &asked);
	return asked;
}

static void forget_hits(struct observer *observer)
{
	array_write(observer->object, "shared", &(struct observation){ observer->watch });
}

static struct observer load(const char *program, bool only_this_task)
{
	const char *const names[] = { program, "peek", NULL };
	struct observer observer = { .object = programs_load(&observer_image, names) };

	observer.peeker = program_prepare(observer.object, "peek");
	if (only_this_task)
		observer.watch.task = peek(&observer, 0).task;
	forget_hits(&observer);
	return observer;
}

struct observer observe_nothing(void)
{
	return load("peek", false);
}

struct observer observe_event(struct perf_event_attr attr, enum scope scope, enum side side)
{
	const char *program = "on_probe", *purpose = "open a probe";
	struct observer observer;

	if (attr.type == PERF_TYPE_TRACEPOINT) {
		program = "on_tracepoint";
		purpose = "open a tracepoint";
	} else if (attr.type == PERF_TYPE_BREAKPOINT) {
		program = "on_sample";
		purpose = "set a hardware breakpoint";
	} else if (attr.type == PERF_TYPE_SOFTWARE) {
		program = "on_sample";
		purpose = "start a timer";
	}
	observer = load(program, scope == THIS_TASK);
	observer.watch.flags = side == USER_STACK ? BPF_F_USER_STACK : 0;

	/* arm64 has kernel breakpoints only for a whole CPU, so the program picks the task. */
	if (IS_ARM64 && attr.type == PERF_TYPE_BREAKPOINT && (int64_t)attr.bp_addr < 0) {
		observer.watch.only_victim = scope == STARTED_PROGRAMS;
		scope = THIS_CPU;
	}

	forget_hits(&observer);
	attr.sample_period = attr.sample_period ?: 1;
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = frame_limit();
	attr.exclude_callchain_kernel = side == USER_STACK;
	attr.exclude_callchain_user = side == KERNEL_STACK;
	observer.event = event_open(&attr, scope, purpose);
	observer.attr = attr;
	observer.ring = ring_map(observer.event);
	require(ioctl(observer.event, PERF_EVENT_IOC_SET_BPF, program_fd(observer.object, program)),
		"attach the BPF program %s", program);
	return observer;
}

struct observer observe_with(const char *program)
{
	struct observer observer = load(program, true);
	struct bpf_link *link =
		bpf_program__attach(bpf_object__find_program_by_name(observer.object, program));

	require(link ? 0 : -1, "attach the BPF program %s", program);
	return observer;
}

struct observer observe_with_multi(uint64_t function, bool on_return)
{
	struct observer observer = load("on_multi", true);

	LIBBPF_OPTS(bpf_link_create_opts, link, .kprobe_multi = {
		.addrs = &function, .cnt = 1, .flags = on_return ? BPF_F_KPROBE_MULTI_RETURN : 0 });
	require(bpf_link_create(program_fd(observer.object, "on_multi"), 0, BPF_TRACE_KPROBE_MULTI,
				&link), "attach to kprobe.multi");
	return observer;
}

uint64_t observer_peek(struct observer *observer, uint64_t address)
{
	return peek(observer, address).word;
}

/* An error from the helper, as for an empty stack, gives no frames. */
static struct stack stack_by_id(const struct observer *observer, int64_t id)
{
	int map = bpf_object__find_map_fd_by_name(observer->object, "stacks");
	uint64_t addresses[OBSERVED_FRAMES] = {};
	size_t count = OBSERVED_FRAMES;
	uint32_t key = id;

	if (id >= 0) {
		require(bpf_map_lookup_elem(map, &key, addresses), "read a stack map");
		bpf_map_delete_elem(map, &key);
	}
	while (count && !addresses[count - 1])
		count--;
	return stack_from(addresses, count);
}

bool sight(struct observer *observer, void (*trigger)(void), struct sighting *sighting)
{
	const struct sample_record *record = NULL;
	struct observation seen;

	while (observer->ring && ring_next(observer->ring, PERF_RECORD_SAMPLE))
		;
	forget_hits(observer);
	trigger();
	array_read(observer->object, "shared", &seen);
	if (observer->ring)
		record = ring_next(observer->ring, PERF_RECORD_SAMPLE);
	if (!seen.hits || (observer->ring && !record))
		return false;

	sighting->by_perf = record;
	if (record)
		sighting->perf = stack_from(record->addresses, record->count);
	sighting->get_stack = stack_from((const uint64_t *)seen.stack,
					 seen.stack_size < 0 ? 0 :
					 seen.stack_size / sizeof(uint64_t));
	sighting->get_stackid = stack_by_id(observer, seen.stack_id);
	sighting->entry_return = seen.entry_return;
	return true;
}

void judge_sighting(const struct sighting *sighting, const struct stack *truth)
{
	if (sighting->by_perf)
		judge("perf", &sighting->perf, truth);
	judge("bpf_get_stack", &sighting->get_stack, truth);
	judge("bpf_get_stackid", &sighting->get_stackid, truth);
}

void judge_below_tracer(const struct sighting *sighting, const struct stack *truth)
{
	if (sighting->by_perf)
		judge_bottom("perf", &sighting->perf, truth);
	judge_bottom("bpf_get_stack", &sighting->get_stack, truth);
	judge_bottom("bpf_get_stackid", &sighting->get_stackid, truth);
}

void judge_observer(struct observer *observer, void (*trigger)(void), struct stack truth)
{
	struct sighting sighting;

	if (!sight(observer, trigger, &sighting))
		fail("the probe was never hit");
	judge_sighting(&sighting, &truth);
}
