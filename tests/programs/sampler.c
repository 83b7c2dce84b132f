// SPDX-License-Identifier: GPL-2.0-only
/* Takes stacks on every CPU, by timer and at context switches, until it is killed. */
#include <err.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TIMER_NS 10000000

static void sample(int cpu, int source, int period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .config = source,
		.sample_period = period, .sample_type = PERF_SAMPLE_CALLCHAIN,
	};
	int event = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

	/* A buffer that cannot be written is overwritten for ever. */
	if (event < 0 ||
	    mmap(NULL, 9 * getpagesize(), PROT_READ, MAP_SHARED, event, 0) == MAP_FAILED)
		err(1, "cannot sample CPU %d", cpu);
}

int main(void)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		sample(cpu, PERF_COUNT_SW_CPU_CLOCK, TIMER_NS);
		sample(cpu, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	}
	return pause();
}
