// SPDX-License-Identifier: GPL-2.0-only
/* What uretprobes leave in a sample: their trampoline on top, and their slots in a stack dump. */
#include <asm/perf_regs.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "observer.h"
#include "victim.h"

#define TRAMPOLINE_SIZE (IS_ARM64 ? 1 : 17)
#define DUMP_SIZE 1024

static void trampoline(const void *image)
{
	struct observer observer;
	struct sighting sighting;
	struct stack truth;
	uint64_t address;
	int ends[2];

	victim_load(image, "revealing");
	victim_hook_returns((const char *[]){ "reveal_trampoline", NULL });
	truth = victim_stack((const char *[]){ "revealing", "_start", NULL });
	require(pipe(ends) ?: dup2(ends[1], STDOUT_FILENO), "make a pipe");
	victim_run();
	require(read(ends[0], &address, sizeof(address)), "read from the victim");

	/* A process each, because only its end gives the debug register back. */
	for (int offset = 0; offset < TRAMPOLINE_SIZE && !result->reason[0]; offset++) {
		if (require(fork(), "start a process")) {
			wait(NULL);
			continue;
		}
		observer = observe_event(breakpoint_event(address + offset), STARTED_PROGRAMS,
					 USER_STACK);
		if (sight(&observer, victim_run, &sighting))
			judge_sighting(&sighting, &truth);
		_exit(0);
	}
}

#ifndef __aarch64__
/* Follows the frame pointers in the sample's copy of the stack, as a tool would. */
static void dump(const void *image)
{
	const size_t word = image == &victim32_image ? 4 : 8;
	const struct {
		struct perf_event_header header;
		uint64_t abi, fp, sp, ip, size;
		char bytes[];
	} *record;
	uint64_t frames[MAX_FRAMES] = {}, fp;
	struct perf_event_attr attr;
	struct stack seen, truth;
	size_t count = 1;
	struct ring *ring;

	victim_load(image, "nested");
	victim_hook_returns((const char *[]){ "nested", "outer", "inner", NULL });
	attr = victim_probe("mark_point", false);
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
	attr.sample_stack_user = DUMP_SIZE;
	ring = ring_map(event_open(&attr, THIS_CPU, "open a uprobe"));
	victim_run();
	record = ring_next(ring, PERF_RECORD_SAMPLE);
	if (!record || !record->abi || !record->size)
		fail("the uprobe gave no copy of the stack");

	frames[0] = record->ip;
	for (fp = record->fp; fp >= record->sp && fp - record->sp + 2 * word <= record->size &&
	     count < frame_limit(); count++) {
		const char *frame = record->bytes + (fp - record->sp);

		fp = 0;
		memcpy(&fp, frame, word);
		memcpy(&frames[count], frame + word, word);
	}
	seen = stack_from(frames, count);
	truth = victim_stack((const char *[]){
		"mark", "inner", "outer", "nested", "_start", NULL
	});
	judge("perf", &seen, &truth);
}
#endif

const struct check_case uprobe_trace_cases[] = {
	ON_64_BITS({ "uprobes_page_trampoline", "uprobe_step", trampoline, &victim64_image })
	ON_X86({ "uprobes_page_trampoline_32", "uprobe_step", trampoline, &victim32_image })
	ON_X86_64({ "stack_dump", "stack_dump", dump, &victim64_image })
	ON_X86({ "stack_dump_32", "stack_dump", dump, &victim32_image })
	{}
};
