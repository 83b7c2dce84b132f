// SPDX-License-Identifier: GPL-2.0-only
/* The end of survey: what would make more of this host's stacks whole. */
#include <string.h>

#include "advice.h"
#include "findings.h"
#include "module.h"

/* A reason gets advice if it cuts one stack in so many of some program, and not just a few. */
#define NOTABLE_SHARE 50
#define NOTABLE_SAMPLES 3

static const struct {
	const char *reason;
	struct advice advice;
} remedies[] = {
	{ "max_stack", { "raise-max-stack",
	  "max_stack: the stacks are deeper than the kernel allows.\n"
	  "While no profiler runs: sysctl kernel.perf_event_max_stack=1024" } },
	{ "table_not_ready", { "run-again",
	  "table_not_ready: the module had not yet made the tables of some files.\n"
	  "Run survey again. If that does not help, raise table_memory." } },
	{ "scan_limit", { "raise-scan-limit",
	  "scan_limit: scans of code without a table have used their share of a CPU.\n"
	  "Sample more slowly, or: echo 10 >" MODULE_PARAMETERS "/scan_limit" } },
	{ "unreadable_stack", { "keep-in-memory",
	  "unreadable_stack: a page of the stack was not in memory, and a sample cannot wait.\n"
	  "Keep the program out of swap." } },
	{ "lock_busy", { "add-frame-pointers",
	  "lock_busy: only the mmap lock could tell the file of some code, and a sample cannot wait.\n"
	  "Frame pointers lead through such code without the lock." } },
	{ "scan_budget", { "add-unwind-data",
	  "scan_budget: one stack had more code without a table than a sample may scan.\n"
	  "Build that code with unwind data or with frame pointers." } },
	{ "no_rule", { "add-unwind-data",
	  "no_rule: the module found no caller of these functions.\n"
	  "Build them with unwind data or with frame pointers, and see whether\n"
	  TABLE_FILES "/names shows their files as refused." } },
	{ "null_frame_pointer", { "add-unwind-data",
	  "null_frame_pointer: these functions have no unwind data, and no frame record follows.\n"
	  "If they begin their threads, the stacks are whole. Otherwise build them with it." } },
	{ "left_to_kernel", { "see-status",
	  "left_to_kernel: the module did not walk these stacks.\n"
	  "callchain-fix status shows whether unwind_tables is active." } },
};

static bool is_notable(uint64_t count, const struct program *program)
{
	return count >= NOTABLE_SAMPLES && count * NOTABLE_SHARE >= program->samples;
}

/* NULL stands for any reason. */
static bool cuts_stacks(const struct findings *findings, const char *reason)
{
	for (size_t i = 0; i < findings->tally.program_count; i++) {
		const struct program *program = &findings->tally.programs[i];
		const struct outcome *best = findings->compares ? &program->repaired :
								  &program->given;
		uint64_t count = 0;

		for (size_t j = 0; j < best->ending_count; j++)
			if (!reason || !strcmp(best->endings[j].reason, reason))
				count += best->endings[j].samples;
		if (is_notable(count, program))
			return true;
	}
	return false;
}

/* For a host where no module tells why stacks end. */
static struct advice advise_without_reasons(const struct findings *findings)
{
	if (findings->counts_ends)
		return (struct advice){ "see-status",
			"The module's trace event cannot be read, as under lockdown=confidentiality.\n"
			"callchain-fix status counts why stacks end." };
	if (findings->loaded)
		return (struct advice){ "upgrade",
			"The loaded module does not tell why stacks end: upgrade it." };
	if (kernel_is_too_old())
		return (struct advice){ "none", KERNEL_IS_TOO_OLD };
	return (struct advice){ "load",
		"The kernel cuts these stacks. To see which the module would repair, install it,\n"
		"run " LOAD_COMMAND " dry_run=1, and run survey again." };
}

static struct advice advise_on_dry_run(const struct program *total)
{
	if (total->losing)
		return (struct advice){ "compare",
			"In some samples the module's stack lacks a frame that may be true.\n"
			"Compare those programs' profiles with and without dry_run." };
	if (total->repaired.whole <= total->given.whole)
		return (struct advice){ "none", "The module would make no more stacks whole." };
	return (struct advice){ "end-dry-run",
		"The module would make more stacks whole, and lose no true frame.\n"
		"To get its stacks: echo 0 >" MODULE_PARAMETERS "/dry_run" };
}

const struct advice *advise(const struct findings *findings)
{
	static struct advice list[ARRAY_SIZE(remedies) + 3];
	struct advice *next = list;

	if (!findings->tally.total.samples) {
		*next = (struct advice){ "run-again",
			"No program was sampled. Run survey for longer, or under load." };
		return list;
	}
	if (findings->sampler.lost)
		*next++ = (struct advice){ "lower-frequency",
			"Records were lost, so whole stacks can look cut: lower --frequency." };
	if (!findings->sampler.hears_module && cuts_stacks(findings, NULL)) {
		*next = advise_without_reasons(findings);
		return list;
	}
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (cuts_stacks(findings, remedies[i].reason))
			*next++ = remedies[i].advice;
	if (findings->compares)
		*next++ = advise_on_dry_run(&findings->tally.total);
	if (next == list)
		*next = (struct advice){ "none",
			"No fault cuts many of these user stacks. For kernel stacks, run check." };
	return list;
}
