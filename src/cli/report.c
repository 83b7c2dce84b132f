// SPDX-License-Identifier: GPL-2.0-only
/* Prints the results of check, as a line a case or as JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "output.h"
#include "report.h"

/* A line shows a stack up to this many frames past the first wrong one. */
#define FRAMES_PAST_FAULT 3
#define LINE_WIDTH 80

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
static bool lists_cases;

static struct unfinished_case {
	const char *name, *reason;
	bool is_error;
} *unfinished;
static size_t unfinished_count;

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
	if (outcome->is_error)
		add_text(object, "error", outcome->reason);
	if (verdict != VERDICT_WRONG)
		return;

	add_text(object, "source", outcome->source);
	add_stack(object, "seen", &outcome->seen);
	add_stack(object, "true", &outcome->truth);
	blamed = add_array(object, "repaired_by");
	for (int i = 0; i < MAX_BLAMED && outcome->blamed[i]; i++)
		json_object_array_add(blamed, json_object_new_string(outcome->blamed[i]));
}

void report_begin(bool json, bool verbose)
{
	advice_begin();
	lists_cases = !json && (verbose || !isatty(STDOUT_FILENO));
	if (json)
		json_cases = json_object_new_array();
}

void report_start_of(const struct check_case *entry)
{
	if (!lists_cases)
		show_progress("Checking %s", entry->name);
}

static void print_case(const struct check_case *entry, const struct result *outcome)
{
	enum verdict verdict = verdict_of(outcome);

	if (verdict == VERDICT_SKIPPED && outcome->is_error)
		print_coloured(RED, "error", strlen("skipped "));
	else
		print_coloured(verdict_colours[verdict], verdict_names[verdict],
			       strlen("skipped "));
	printf(" %s", entry->name);
	if (verdict == VERDICT_WRONG)
		print_fault(outcome);
	else if (verdict == VERDICT_SKIPPED)
		printf(": %s", outcome->reason);
	putchar('\n');
}

void report_case(const struct check_case *entry, const struct result *outcome)
{
	if (verdict_of(outcome) == VERDICT_WRONG)
		advice_note(outcome);
	if (verdict_of(outcome) == VERDICT_SKIPPED || outcome->is_error) {
		unfinished = allocated(reallocarray(unfinished, unfinished_count + 1,
						    sizeof(*unfinished)));
		unfinished[unfinished_count++] = (struct unfinished_case){
			entry->name, allocated(strdup(outcome->reason)), outcome->is_error
		};
	}
	if (json_cases)
		add_case(entry, outcome);
	else if (lists_cases)
		print_case(entry, outcome);
}

/* Names each cause once, with its cases. */
static void print_unfinished(const char *heading, bool errors)
{
	struct unfinished_case *const end = unfinished + unfinished_count;

	for (struct unfinished_case *first = unfinished; first < end; first++) {
		int column = LINE_WIDTH;

		if (!first->name || first->is_error != errors)
			continue;
		printf("%s  %s:", heading, first->reason);
		heading = "";
		for (struct unfinished_case *same = first; same < end; same++) {
			if (!same->name || strcmp(same->reason, first->reason))
				continue;
			if (column + strlen(same->name) >= LINE_WIDTH)
				column = printf("\n   ");
			column += printf(" %s", same->name);
			same->name = NULL;
		}
		putchar('\n');
	}
}

void report_end(const struct totals *totals)
{
	const unsigned int *counts = totals->verdicts;
	struct json_object *report;

	if (!lists_cases)
		end_progress();
	if (!json_cases) {
		printf("%u right, %u wrong, %u skipped\n", counts[VERDICT_RIGHT],
		       counts[VERDICT_WRONG], counts[VERDICT_SKIPPED]);
		print_unfinished("\nThese cases were skipped:\n", false);
		print_unfinished("\nThese cases ended in an error:\n", true);
		advice_print(totals);
		return;
	}
	report = begin_report();
	json_object_object_add(report, "cases", json_cases);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		add_count(report, verdict_names[verdict], counts[verdict]);
	add_count(report, "errors", totals->errors);
	advice_add(report);
	print_json(report);
}
