// SPDX-License-Identifier: GPL-2.0-only
/* The end of check: which faults the host has, and what would repair them. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "advice.h"
#include "module.h"

static struct fault {
	const char *fixup, *symptom;
	bool found;
} faults[] = {
	{ "kernel_ip", "the sampled address is missing from kernel stacks" },
	{ "duplicate_top", "the top kernel frame stands twice" },
	{ "jit_frames", "kernel stacks end or skip a caller in BPF code" },
	{ "uretprobe", "a uretprobe hides or falsifies callers in user stacks" },
	{ "kretprobe", "kernel stacks end at a return hook" },
	{ "probe_frames", "kernel stacks end in kprobe or ftrace code" },
	{ "fexit_repeat", "a function under fexit stands twice, or not at all" },
	{ "syscall_stack", "BPF gets no kernel stack at syscalls:* tracepoints" },
	{ "kernel_caller", "a kernel function without a frame hides its caller" },
	{ "user_regs", "sampled user registers read -1" },
	{ "user_caller", "a user function without a frame hides its caller" },
	{ "signal_frames", "the function that a signal interrupted is missing" },
	{ "uprobe_step", "the top user frame is in the [uprobes] page" },
	{ "stack_dump", "perf's DWARF unwinding stops at a uretprobe" },
	{ "frameless", "code without frame pointers or unwind data has no user stack" },
	{ "unwind_tables", "programs without frame pointers have no user stack" },
};

#define for_each_fault(fault) \
	for (struct fault *fault = faults; fault < faults + ARRAY_SIZE(faults); fault++)

struct remedy {
	/* One word for scripts. */
	const char *action;
	char text[512];
};

#define REMEDY(word, ...) ({						\
	struct remedy made = { word };					\
									\
	snprintf(made.text, sizeof(made.text), __VA_ARGS__);		\
	made;								\
})

/* As it was when check began. */
static struct module_state module;
/* A case was wrong after the module had been unloaded or switched. */
static bool has_changed;

void advice_begin(void)
{
	module = module_read();
}

static const struct fixup_state *state_of(const char *name)
{
	for (unsigned int i = 0; i < module.fixup_count; i++)
		if (!strcmp(module.fixups[i].name, name))
			return &module.fixups[i];
	return NULL;
}

bool is_left_off(const char *fixup)
{
	return module.loaded && (!state_of(fixup) || in_state(state_of(fixup), "off"));
}

bool is_active(const char *fixup)
{
	return state_of(fixup) && in_state(state_of(fixup), "active");
}

static bool is_repairing(const char *name)
{
	return is_active(name) && !module.dry_run;
}

static bool module_differs(void)
{
	struct module_state now;

	if (module_instance() != module.instance)
		return true;
	if (!module.instance)
		return false;
	now = module_read();
	for (unsigned int i = 0; i < now.fixup_count && i < module.fixup_count; i++)
		if (!in_state(&now.fixups[i], module.fixups[i].state))
			return true;
	return now.dry_run != module.dry_run;
}

void advice_note(const struct result *wrong)
{
	const char *const *blamed = wrong->blamed;
	bool explained = false;

	has_changed = has_changed || module_differs();
	/* A fixup that acts is at fault only if no idle one explains the case. */
	for (int i = 0; i < MAX_BLAMED && blamed[i]; i++)
		explained |= !is_repairing(blamed[i]);
	for (int i = 0; i < MAX_BLAMED && blamed[i]; i++)
		for_each_fault(fault)
			if (!strcmp(fault->fixup, blamed[i]))
				fault->found |= !explained || !is_repairing(blamed[i]);
}

bool kernel_is_too_old(void)
{
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, OLDEST_KERNEL) < 0 &&
	       fnmatch("4.18.0-*.el8*x86_64*", system.release, 0);
}

static struct remedy remedy_for(const char *name)
{
	const struct fixup_state *fixup = state_of(name);

	if (has_changed && !module_instance())
		return REMEDY("load", "The module was unloaded while check ran. To load it: "
			      LOAD_COMMAND);
	if (has_changed)
		return REMEDY("run-again", "The module changed while check ran: run check again.");
	if (!module.loaded && kernel_is_too_old())
		return REMEDY("none", KERNEL_IS_TOO_OLD);
	if (!module.loaded)
		return REMEDY("load", "Install and load the module to repair that: " LOAD_COMMAND);
	if (!fixup)
		return REMEDY("upgrade", "Version %s of the module lacks this fixup: upgrade it.",
			      module.version);
	if (in_state(fixup, "off"))
		return REMEDY("switch-on", "The fixup is off. To repair that: echo 1 >%s/%s%s",
			      MODULE_PARAMETERS, name, module.dry_run ? ", and end dry_run" : "");
	if (in_state(fixup, "conflict"))
		return REMEDY("end-conflict", "%s. Once it is free: echo 1 >%s/%s", fixup->reason,
			      MODULE_PARAMETERS, name);
	if (!in_state(fixup, "active"))
		return REMEDY("none", "The module cannot help on this kernel: %s.", fixup->reason);
	if (module.dry_run)
		return REMEDY("end-dry-run", "dry_run is on. To repair that: echo 0 >%s/dry_run",
			      MODULE_PARAMETERS);
	return REMEDY("report", "The fixup is active and should have repaired that: report a bug.");
}

void advice_print(const struct totals *totals)
{
	struct remedy pending = {};

	if (!totals->verdicts[VERDICT_WRONG]) {
		if (totals->errors)
			puts("\nThose errors leave open whether this host's stacks are right.");
		else if (totals->verdicts[VERDICT_RIGHT])
			printf("\nThe cases that ran show no fault, with the module %s.\n",
			       module.loaded ? "loaded" : "not loaded");
		return;
	}

	puts("\nThis host has these faults:");
	for_each_fault(fault) {
		struct remedy remedy;

		if (!fault->found)
			continue;
		/* Neighbours that share a remedy get it once. */
		remedy = remedy_for(fault->fixup);
		if (pending.action && strcmp(pending.text, remedy.text))
			puts(pending.text);
		pending = remedy;
		printf("  %-14s %s\n", fault->fixup, fault->symptom);
	}
	puts(pending.text);
}

void advice_add(struct json_object *report)
{
	struct json_object *advice = add_array(report, "advice");

	for_each_fault(fault) {
		struct json_object *object;
		struct remedy remedy;

		if (!fault->found)
			continue;
		remedy = remedy_for(fault->fixup);
		object = append_object(advice);
		add_text(object, "fixup", fault->fixup);
		add_text(object, "fault", fault->symptom);
		add_text(object, "action", remedy.action);
		add_text(object, "text", remedy.text);
	}
}
