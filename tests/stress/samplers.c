// SPDX-License-Identifier: GPL-2.0-only
/* The four sources of stacks. Events end when their CPU goes, so each set lasts a few seconds. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define TIMER_NS 4000000
#define TICK_US 100000
#define MAX_EVENTS (3 * CPUS)
#define PLACE_SPAN 256

/* Called by getppid(), which the victims do all the time. */
#define BUSY_PLACE "__task_pid_nr_ns"
/* No interrupt comes here, so no breakpoint fires above a kprobe's handler. */
#define TASK_PLACE "handle_mm_fault"

/* Where an NMI finds the state that the walks read half changed. A kernel has only some. */
static const char *const risky_names[] = {
	"uprobe_free_utask", "uprobe_notify_resume", "uprobe_handle_trampoline", "handle_swbp",
	"uprobe_copy_process", "uprobe_clear_state", "free_ret_instance", "handle_uretprobe_chain",
	"cleanup_return_instances", "prepare_uretprobe", "arch_uprobe_post_xol", "put_uprobe",
	"switch_mm_irqs_off", "begin_new_exec", "mm_release", "do_exit", "__cleanup_sighand",
	"get_signal", "restore_sigcontext", "do_sigaction", "start_thread", "schedule_tail",
	"__kretprobe_trampoline_handler", "rethook_trampoline_handler", "pre_handler_kretprobe",
	"bpf_get_stack", "bpf_get_stackid", "bpf_user_rnd_u32", "bpf_ksym_del", "free_module",
};

static const char *const tracepoint_names[] = {
	"sched/sched_switch", "syscalls/sys_enter_getppid", "raw_syscalls/sys_exit",
	"sched/sched_process_exit", "sched/sched_process_exec", "sched/sched_process_fork",
	"signal/signal_deliver", "task/task_rename",
	IS_ARM64 ? "kmem/mm_page_alloc" : "exceptions/page_fault_user",
};

static uint64_t busy_place, risky_places[ARRAY_SIZE(risky_names)];
static size_t risky_count;
static bool has_fragile_kprobes;
static struct perf_event_attr tracepoints[ARRAY_SIZE(tracepoint_names)];
static unsigned int depth_limit;

static struct event {
	struct perf_event_attr attr;
	struct ring *ring;
	int file;
	bool wanders;
} events[MAX_EVENTS];
static int event_count;

void samplers_prepare(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	uint64_t task_place = 0;
	char line[600];

	while (fgets(line, sizeof(line), symbols)) {
		const char *name = strtok(strchr(line, ' ') + sizeof(" t"), "\t\n");

		has_fragile_kprobes |= !strcmp(name, FRAGILE_KPROBES_SYMBOL);
		if (!strcmp(name, BUSY_PLACE))
			busy_place = strtoull(line, NULL, 16);
		if (!strcmp(name, TASK_PLACE))
			task_place = strtoull(line, NULL, 16);
		for (size_t i = 0; i < ARRAY_SIZE(risky_names); i++)
			if (!strcmp(name, risky_names[i]) && risky_count < ARRAY_SIZE(risky_places))
				risky_places[risky_count++] = strtoull(line, NULL, 16);
	}
	fclose(symbols);
	if (has_fragile_kprobes)
		busy_place = task_place;
	if (!busy_place || risky_count < ARRAY_SIZE(risky_names) / 2)
		errx(1, "the kernel lacks the places for breakpoints");
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		tracepoints[i] = tracepoint_event(tracepoint_names[i]);
	depth_limit = read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack");
}

static struct perf_event_attr timer_event(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TIMER_NS * slowness + random() % TIMER_NS,
	};
}

/* QEMU counts one a nanosecond. */
static struct perf_event_attr cycles_event(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = timer_event().sample_period,
	};
}

static void sample_on_cpus(struct perf_event_attr attr, int period, bool wanders)
{
	const unsigned int depths[] = { 1, 2, 127, depth_limit, depth_limit, depth_limit };
	unsigned int depth = PICK(depths);

	attr.sample_period = attr.sample_period ?: (uint64_t)period;
	attr.sample_max_stack = depth < depth_limit ? depth : depth_limit;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
	if (random() % 2) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = 1 << 1;
		attr.sample_stack_user = 256;
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		int file = open_event(&attr, -1, cpu);

		if (file < 0 && errno == ENODEV && cpu)
			continue;
		require(file, "open an event of type %u", attr.type);
		events[event_count++] = (struct event){ attr, ring_map(file), file, wanders };
	}
}

void samplers_hold_events(void)
{
	/* Breakpoints patch nothing, and the samplers need all four. */
	struct perf_event_attr attrs[1 + ARRAY_SIZE(tracepoints)] = { timer_event() };

	memcpy(attrs + 1, tracepoints, sizeof(tracepoints));
	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) {
		attrs[i].disabled = 1;
		require(open_event(&attrs[i], -1, 0), "hold an event of type %u", attrs[i].type);
	}
	/* A second after a task's last event, such as the self-test's, the scheduler is patched. */
	require(open_event(&attrs[0], 0, -1), "hold an event of a task");
}

static bool runs_forged_files(pid_t pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared->forgers); i++)
		if (pid && shared->forgers[i] == pid)
			return true;
	return false;
}

/* In other processes the kernel's own walk reports any word that a forged frame record holds. */
static void check_forged_stack(const uint64_t *frames, uint64_t count)
{
	bool forged = false;

	for (uint64_t i = 0; i < count; i++) {
		if (forged && frames[i] >= KERNEL_START)
			errx(1, "a user stack has the kernel address %#llx, after %#llx",
			     (unsigned long long)frames[i], (unsigned long long)frames[i - 1]);
		forged |= frames[i] - FORGED_START < FORGED_SPAN;
	}
	shared->forged_stacks += forged;
}

static long count_samples(struct event *event)
{
	const struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t count, frames[];
	} *record;
	long samples = 0;

	/* Reading makes more samples, so it must be able to end. */
	for (; samples < 1000 && (record = ring_next(event->ring, PERF_RECORD_SAMPLE)); samples++) {
		uint64_t frames = record->count;

		for (uint64_t i = 0; i < record->count; i++)
			frames -= record->frames[i] >= PERF_CONTEXT_MAX;
		if (frames > event->attr.sample_max_stack)
			errx(1, "%u frames exceed max_stack, %u", (unsigned int)frames,
			     event->attr.sample_max_stack);
		if (runs_forged_files(record->pid))
			check_forged_stack(record->frames, record->count);
	}
	return samples;
}

/* A breakpoint inside an instruction never fires, and the kernel refuses some places. */
static void move_breakpoint(struct event *event)
{
	event->attr.bp_addr = risky_places[random() % risky_count] +
			      random() % PLACE_SPAN / INSTRUCTION_ALIGNMENT * INSTRUCTION_ALIGNMENT;
	ioctl(event->file, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &event->attr);
}

static void attach_program(struct bpf_object *object, const char *name, struct perf_event_attr attr)
{
	int program = bpf_program__fd(bpf_object__find_program_by_name(object, name));

	require(ioctl(require(open_event(&attr, -1, 0), "open an event for BPF"),
		      PERF_EVENT_IOC_SET_BPF, program), "attach %s", name);
}

static struct bpf_object *start_programs(void)
{
	struct bpf_object *object = bpf_object__open(BIN "stacks.bpf.o");
	int has_stack_map = depth_limit > 0;
	struct bpf_map *map;

	require(object ? 0 : -1, "open the BPF programs");
	bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &has_stack_map,
				   sizeof(has_stack_map));
	map = bpf_object__find_map_by_name(object, "stack_map");
	bpf_map__set_autocreate(map, has_stack_map);
	bpf_map__set_value_size(map, depth_limit * sizeof(uint64_t));
	require(bpf_object__load(object), "load the BPF programs");
	attach_program(object, "on_tracepoint", tracepoints[1]);
	attach_program(object, "on_tracepoint", tracepoints[random() % 2 ? 0 : 3]);
	attach_program(object, "on_sample", timer_event());
	shared->bpf_loads++;
	return object;
}

static long count_bpf_stacks(struct bpf_object *object)
{
	static long section[2048], reported;
	long before = reported;
	int key = 0;

	require(bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &key, section),
		"read the count of BPF stacks");
	reported = section[0];
	return reported - before;
}

static void sample_for_a_while(enum source source)
{
	struct bpf_object *object = source == SOURCE_BPF ? start_programs() : NULL;

	if (source == SOURCE_TIMER)
		sample_on_cpus(IS_ARM64 && random() % 2 ? cycles_event() : timer_event(), 0, false);
	if (source == SOURCE_NMI) {
		sample_on_cpus(breakpoint_event(busy_place), 2, false);
		if (!has_fragile_kprobes)
			sample_on_cpus(breakpoint_event(busy_place), 1, true);
	}
	if (source == SOURCE_TRACEPOINT) {
		sample_on_cpus(tracepoints[0], 2 * slowness, false);
		sample_on_cpus(tracepoints[1], 2, false);
		sample_on_cpus(PICK(tracepoints), slowness, false);
	}

	for (int ticks = 20 + random() % 40; ticks; ticks--) {
		for (int i = 0; i < event_count; i++) {
			shared->stacks[source] += count_samples(&events[i]);
			if (events[i].wanders)
				move_breakpoint(&events[i]);
		}
		if (object)
			shared->stacks[source] += count_bpf_stacks(object);
		usleep(TICK_US * slowness);
	}
}

void sample(int source)
{
	int status = 0;

	/* Such a kernel also loops at a breakpoint whose address another debug register has had. */
	if (source == SOURCE_NMI && has_fragile_kprobes)
		flock(open(BIN "stress", O_RDONLY), LOCK_EX);
	while (!status) {
		if (!spawn()) {
			sample_for_a_while(source);
			_exit(0);
		}
		wait(&status);
	}
	errx(1, "a sampler has ended, with status %#x", status);
}
