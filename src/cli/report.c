// SPDX-License-Identifier: GPL-2.0-only
/* Prints the results of check, as a line a case or as JSON. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "advice.h"
#include "output.h"
#include "report.h"

/* A line shows a stack up to this many frames past the first wrong one. */
#define FRAMES_PAST_FAULT 3

static const char *const verdict_names[] = {
	[VERDICT_RIGHT] = "right",
	[VERDICT_WRONG] = "wrong",
	[VERDICT_SKIPPED] = "skipped",
};

static const enum colour verdict_colours[] = {
	[VERDICT_RIGHT] = GREEN,
	[VERDICT_WRONG] = RED,
	[VERDICT_SKIPPED] = YELLOW,
};

/* NULL for text. */
static struct json_object *json_cases;

static void print_stack(const char *label, const struct named_stack *stack, unsigned int shown)
{
	printf("%s [", label);
	for (unsigned int i = 0; i < stack->count && i < shown; i++)
		printf("%s%s", i ? " " : "", stack->frames[i]);
	printf("%s]", stack->count > shown ? " ..." : "");
}

static bool same_symbol(const char *one, const char *other)
{
	size_t length = strcspn(one, "+");

	return length == strcspn(other, "+") && !strncmp(one, other, length);
}

static void print_fault(const struct result *outcome)
{
	unsigned int same = 0;

	while (same < outcome->seen.count && same < outcome->truth.count &&
	       same_symbol(outcome->seen.frames[same], outcome->truth.frames[same]))
		same++;
	printf(": %u of %u stacks; %s ", outcome->wrong_stacks, outcome->stacks, outcome->source);
	print_stack("saw", &outcome->seen, same + FRAMES_PAST_FAULT);
	print_stack(", true is", &outcome->truth, same + FRAMES_PAST_FAULT);
	for (int i = 0; i < MAX_BLAMED && outcome->blamed[i]; i++)
		printf("%s%s", i ? " and " : "; repaired by ", outcome->blamed[i]);
}

static void add_stack(struct json_object *object, const char *key, const struct named_stack *stack)
{
	struct json_object *frames = add_array(object, key);

	for (unsigned int i = 0; i < stack->count; i++)
		json_object_array_add(frames, json_object_new_string(stack->frames[i]));
}

static void add_case(const struct check_case *entry, const struct result *outcome)
{
	struct json_object *object = append_object(json_cases), *blamed;
	enum verdict verdict = verdict_of(outcome);

	add_text(object, "name", entry->name);
	add_text(object, "fixup", entry->fixup);
	add_text(object, "result", verdict_names[verdict]);
	add_count(object, "stacks", outcome->stacks);
	add_count(object, "wrong_stacks", outcome->wrong_stacks);
	if (verdict == VERDICT_SKIPPED)
		add_text(object, "reason", outcome->reason);
	if (verdict != VERDICT_WRONG)
		return;

	add_text(object, "source", outcome->source);
	add_stack(object, "seen", &outcome->seen);
	add_stack(object, "true", &outcome->truth);
	blamed = add_array(object, "repaired_by");
	for (int i = 0; i < MAX_BLAMED && outcome->blamed[i]; i++)
		json_object_array_add(blamed, json_object_new_string(outcome->blamed[i]));
}

void report_begin(bool json)
{
	advice_begin();
	if (json)
		json_cases = json_object_new_array();
}

void report_case(const struct check_case *entry, const struct result *outcome)
{
	enum verdict verdict = verdict_of(outcome);

	if (verdict == VERDICT_WRONG)
		advice_note(outcome);
	if (json_cases) {
		add_case(entry, outcome);
		return;
	}
	print_coloured(verdict_colours[verdict], verdict_names[verdict], strlen("skipped "));
	printf(" %s", entry->name);
	if (verdict == VERDICT_WRONG)
		print_fault(outcome);
	else if (verdict == VERDICT_SKIPPED)
		printf(": %s", outcome->reason);
	putchar('\n');
}

void report_end(const unsigned int totals[VERDICT_COUNT])
{
	struct json_object *report;
	struct utsname system;

	if (!json_cases) {
		printf("%u right, %u wrong, %u skipped\n", totals[VERDICT_RIGHT],
		       totals[VERDICT_WRONG], totals[VERDICT_SKIPPED]);
		advice_print(totals);
		return;
	}
	report = json_object_new_object();
	uname(&system);
	make_printable(system.release, sizeof(system.release));
	add_text(report, "version", CALLCHAIN_FIX_VERSION);
	add_text(report, "kernel", system.release);
	json_object_object_add(report, "cases", json_cases);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		add_count(report, verdict_names[verdict], totals[verdict]);
	advice_add(report);
	print_json(report);
}
