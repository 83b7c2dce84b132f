// SPDX-License-Identifier: GPL-2.0-only
/* Prints what a survey has found, as a table or as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "findings.h"
#include "output.h"

/* JSON has them all. */
#define SHOWN_ENDINGS 3
#define EXPLAINED_PROGRAMS 10

/* Rounded down, so that 100% means every one. */
static double percent(uint64_t part, uint64_t whole)
{
	return part * 1000 / whole / 10.0;
}

static void print_endings(const char *label, const struct outcome *outcome, uint64_t samples)
{
	uint64_t rest = samples - outcome->whole;

	for (size_t i = 0; i < outcome->ending_count && i < SHOWN_ENDINGS; i++) {
		const struct ending *ending = &outcome->endings[i];

		printf("  %s%7" PRIu64 " %-18s %s%s%s\n", label, ending->samples, ending->reason,
		       ending->symbol, *ending->symbol ? " in " : "",
		       *ending->file ? ending->file : "[unknown]");
		rest -= ending->samples;
	}
	if (rest)
		printf("  %s%7" PRIu64 " elsewhere\n", label, rest);
}

static void print_row(const struct program *program, bool compares)
{
	printf("%-16s %8" PRIu64 " %6.1f%%", program->name, program->samples,
	       percent(program->given.whole, program->samples));
	if (compares)
		printf(" %10.1f%% %8" PRIu64, percent(program->repaired.whole, program->samples),
		       program->losing);
	putchar('\n');
}

static void print_programs(const struct tally *tally, bool compares)
{
	const struct program *const end = tally->programs + tally->program_count;
	const char *heading = "\nThe other stacks end at these places, for these reasons:\n";
	unsigned int explained = 0;

	printf("\n%-16s %8s %7s%s\n", "PROGRAM", "SAMPLES", "WHOLE",
	       compares ? " WITH MODULE MAY LOSE" : "");
	for (const struct program *program = tally->programs; program < end; program++)
		print_row(program, compares);
	if (tally->program_count > 1)
		print_row(&tally->total, compares);

	for (const struct program *program = tally->programs; program < end; program++) {
		if (!program->given.ending_count && !program->repaired.ending_count)
			continue;
		if (explained++ == EXPLAINED_PROGRAMS) {
			puts("--json has those of the other programs.");
			break;
		}
		printf("%s%s\n", heading, program->name);
		heading = "";
		print_endings(compares ? "kernel" : "", &program->given, program->samples);
		if (compares)
			print_endings("module", &program->repaired, program->samples);
	}
}

void print_findings(const struct findings *findings)
{
	printf("%" PRIu64 " samples in %.1f s, at %u Hz on each CPU. The module is %s.\n",
	       findings->tally.total.samples, findings->seconds, findings->frequency,
	       findings->dry_run ? "in dry_run" : findings->loaded ? "loaded" : "not loaded");
	if (findings->tally.total.samples)
		print_programs(&findings->tally, findings->compares);
	if (findings->has_cost)
		printf("\nThe module took %.1f microseconds a sample, and %.3f%% of each CPU.\n%s",
		       findings->ns_per_sample / 1000, findings->cpu_percent,
		       findings->dry_run ? "That is for the three walks of dry_run.\n" : "");
	for (const struct advice *advice = advise(findings); advice->action; advice++)
		printf("\n%s\n", advice->text);
}

static void add_outcome(struct json_object *object, const struct outcome *outcome)
{
	struct json_object *endings;

	add_count(object, "whole", outcome->whole);
	endings = add_array(object, "ends");
	for (size_t i = 0; i < outcome->ending_count; i++) {
		struct json_object *entry = append_object(endings);

		add_text(entry, "reason", outcome->endings[i].reason);
		add_text(entry, "file", outcome->endings[i].file);
		add_text(entry, "symbol", outcome->endings[i].symbol);
		add_count(entry, "samples", outcome->endings[i].samples);
	}
}

static void add_program(struct json_object *object, const struct program *program, bool compares)
{
	add_text(object, "name", program->name);
	add_count(object, "samples", program->samples);
	add_outcome(object, &program->given);
	if (compares) {
		struct json_object *repaired = add_object(object, "with_module");

		add_count(repaired, "may_lose", program->losing);
		add_outcome(repaired, &program->repaired);
	}
}

static void add_decimal(struct json_object *object, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.4f", value);
	json_object_object_add(object, key, json_object_new_double_s(value, text));
}

void print_findings_as_json(const struct findings *findings)
{
	struct json_object *report = begin_report(), *list;

	add_flag(report, "loaded", findings->loaded);
	add_flag(report, "dry_run", findings->dry_run);
	add_decimal(report, "seconds", findings->seconds);
	add_count(report, "frequency", findings->frequency);
	add_count(report, "cpus", findings->sampler.cpu_count);
	add_count(report, "samples", findings->tally.total.samples);
	add_count(report, "whole", findings->tally.total.given.whole);
	add_count(report, "lost_records", findings->sampler.lost);
	if (findings->has_cost) {
		struct json_object *cost = add_object(report, "cost");

		add_count(cost, "ns_per_sample", findings->ns_per_sample);
		add_decimal(cost, "cpu_percent", findings->cpu_percent);
	}
	list = add_array(report, "programs");
	for (size_t i = 0; i < findings->tally.program_count; i++)
		add_program(append_object(list), &findings->tally.programs[i], findings->compares);
	list = add_array(report, "advice");
	for (const struct advice *advice = advise(findings); advice->action; advice++) {
		struct json_object *entry = append_object(list);

		add_text(entry, "action", advice->action);
		add_text(entry, "text", advice->text);
	}
	print_json(report);
}
