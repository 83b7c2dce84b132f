// SPDX-License-Identifier: GPL-2.0-only
/* callchain-fix status: the module's state, as a table, as JSON or for Prometheus. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "module.h"
#include "output.h"

/* The module begins the reason with this. */
#define ABSENT "not on this architecture"

#define for_each_fixup(fixup, module) \
	for (const struct fixup_state *fixup = (module)->fixups; \
	     fixup < (module)->fixups + (module)->fixup_count; fixup++)

static bool is_on_this_architecture(const struct fixup_state *fixup)
{
	return !in_state(fixup, "unsupported") || strstr(fixup->reason, ABSENT) != fixup->reason;
}

static bool is_refused(const struct fixup_state *fixup)
{
	/* What no host of an architecture can have is no trouble of this one. */
	return in_state(fixup, "conflict") ||
	       (in_state(fixup, "unsupported") && is_on_this_architecture(fixup));
}

static enum colour colour_of(const struct fixup_state *fixup)
{
	if (is_refused(fixup))
		return RED;
	return in_state(fixup, "active") ? GREEN : in_state(fixup, "off") ? YELLOW : PLAIN;
}

static void print_unwind_tables(const struct table_state *tables)
{
	unsigned int shown = 0;

	printf("\nUnwind tables: %" PRIu64 " held, in %" PRIu64 " bytes; table_memory is %" PRIu64
	       " MiB.\n", tables->files, tables->bytes, tables->memory_mib);
	printf("Pending: %" PRIu64 "; made: %" PRIu64 "; evicted: %" PRIu64
	       "; lookups that met a busy lock: %" PRIu64 ".\n",
	       tables->pending, tables->made, tables->evicted, tables->lock_busy);
	fputs("Files refused:", stdout);
	for_each_reason(refusal, &tables->refusals)
		if (refusal->count)
			printf("%s %" PRIu64 " %s", shown++ ? "," : "", refusal->count,
			       refusal->reason);
	puts(shown ? "." : " none.");
	puts("Root can read the files' names in " TABLE_FILES "/names.");
}

static void print_ends(const struct module_state *module)
{
	printf("\nTime spent on stacks: %.3f s.\n\n%-20s %12s\n", module->walk_ns / 1e9,
	       "USER STACKS END AS", "COUNT");
	for_each_reason(end, &module->ends)
		printf("%-20s %12" PRIu64 "\n", end->reason, end->count);
	puts("callchain-fix survey shows root where they end.");
}

static void print_table(const struct module_state *module)
{
	if (!module->loaded) {
		puts("callchain_fix is not loaded. To load it, run as root: " LOAD_COMMAND);
		return;
	}
	printf("callchain_fix %s has seen %" PRIu64 " stacks.\n", module->version, module->stacks);
	if (module->dry_run)
		puts("dry_run is on: repairs are counted, and tools get the kernel's stacks.");
	if (module->dry_run || module->compared)
		printf("Walks compared with the kernel's: %" PRIu64 "; mismatched: %" PRIu64 "%s\n",
		       module->compared, module->mismatched,
		       module->mismatched ? ", which is a bug in the module." : ".");
	if (module->limited)
		printf("Walks that went without a repair to keep within scan_limit, %" PRIu64
		       "%% of a CPU: %" PRIu64 ".\n", module->scan_limit, module->limited);

	printf("\n%-14s %-11s %12s %12s  %s\n", "FIXUP", "STATE", "REPAIRED", "GAVE_UP", "REASON");
	for_each_fixup(fixup, module) {
		printf("%-14s ", fixup->name);
		print_coloured(colour_of(fixup), fixup->state, strlen("unsupported"));
		printf(" %12" PRIu64 " %12" PRIu64 "%s%s\n", fixup->repaired, fixup->gave_up,
		       *fixup->reason ? "  " : "", fixup->reason);
	}
	if (module->has_ends)
		print_ends(module);
	if (module->has_tables)
		print_unwind_tables(&module->tables);
}

static void add_reasons(struct json_object *object, const struct reason_counts *counts)
{
	for_each_reason(entry, counts)
		add_count(object, entry->reason, entry->count);
}

static void add_unwind_tables(struct json_object *report, const struct table_state *tables)
{
	struct json_object *object;

	add_count(report, "table_memory", tables->memory_mib);
	object = add_object(report, "unwind_tables");
	add_count(object, "files", tables->files);
	add_count(object, "bytes", tables->bytes);
	add_count(object, "pending", tables->pending);
	add_count(object, "made", tables->made);
	add_count(object, "evicted", tables->evicted);
	add_count(object, "lock_busy", tables->lock_busy);
	add_reasons(add_object(object, "refused"), &tables->refusals);
}

static void add_details(struct json_object *report, const struct module_state *module)
{
	struct json_object *fixups;

	add_text(report, "version", module->version);
	add_flag(report, "dry_run", module->dry_run);
	add_count(report, "stacks", module->stacks);
	add_count(report, "compared", module->compared);
	add_count(report, "mismatched", module->mismatched);
	if (module->has_scan_limit) {
		add_count(report, "scan_limit", module->scan_limit);
		add_count(report, "limited", module->limited);
	}
	if (module->has_ends) {
		add_count(report, "walk_ns", module->walk_ns);
		add_reasons(add_object(report, "ended"), &module->ends);
	}
	if (module->has_tables)
		add_unwind_tables(report, &module->tables);
	fixups = add_array(report, "fixups");
	for_each_fixup(fixup, module) {
		struct json_object *object = append_object(fixups);

		add_text(object, "name", fixup->name);
		add_text(object, "state", fixup->state);
		add_text(object, "reason", fixup->reason);
		add_flag(object, "on_this_architecture", is_on_this_architecture(fixup));
		add_count(object, "repaired", fixup->repaired);
		add_count(object, "gave_up", fixup->gave_up);
	}
}

static void print_object(const struct module_state *module)
{
	struct json_object *report = json_object_new_object();

	add_flag(report, "loaded", module->loaded);
	if (module->loaded)
		add_details(report, module);
	print_json(report);
}

static void describe(const char *metric, const char *help)
{
	printf("# HELP callchain_fix_%s %s\n# TYPE callchain_fix_%s %s\n", metric, help, metric,
	       strstr(metric, "_total") ? "counter" : "gauge");
}

/* @labels holds names and values in turn, and ends with NULL. */
static void print_sample(const char *metric, const char *const *labels, uint64_t value)
{
	printf("callchain_fix_%s", metric);
	for (int i = 0; labels[i]; i += 2) {
		printf("%c%s=\"", i ? ',' : '{', labels[i]);
		for (const char *at = labels[i + 1]; *at; at++)
			printf(strchr("\\\"", *at) ? "\\%c" : "%c", *at);
		putchar('"');
	}
	printf("%s %" PRIu64 "\n", *labels ? "}" : "", value);
}

#define LABELS(...) ((const char *const []){ __VA_ARGS__, NULL })

static void print_single(const char *metric, const char *help, uint64_t value)
{
	describe(metric, help);
	print_sample(metric, LABELS(NULL), value);
}

static void print_table_metrics(const struct table_state *tables)
{
	print_single("table_memory_bytes", "The most that unwind tables may take.",
		     tables->memory_mib << 20);
	print_single("table_files", "Files whose unwind tables are held.", tables->files);
	print_single("table_bytes", "The memory that unwind tables take.", tables->bytes);
	print_single("tables_pending", "Tables asked for and not yet made.", tables->pending);
	print_single("tables_made_total", "Tables made.", tables->made);
	print_single("tables_evicted_total", "Tables evicted.", tables->evicted);
	print_single("table_lock_busy_total", "Lookups that could not have a process's mmap lock.",
		     tables->lock_busy);
	describe("tables_refused_total", "Files that were refused a table.");
	for_each_reason(refusal, &tables->refusals)
		print_sample("tables_refused_total", LABELS("reason", refusal->reason),
			     refusal->count);
}

static void print_end_metrics(const struct module_state *module)
{
	describe("walk_seconds_total", "Time spent on stacks.");
	printf("callchain_fix_walk_seconds_total %.6f\n", module->walk_ns / 1e9);
	describe("user_stacks_total", "User stacks, by the reason for their end.");
	for_each_reason(end, &module->ends)
		print_sample("user_stacks_total", LABELS("end", end->reason), end->count);
}

static void print_metrics(const struct module_state *module)
{
	print_single("loaded", "Whether the module is loaded.", module->loaded);
	if (!module->loaded)
		return;

	describe("info", "The module's version.");
	print_sample("info", LABELS("version", module->version), 1);
	print_single("dry_run", "Whether repairs are only counted.", module->dry_run);
	print_single("stacks_total", "Stacks seen.", module->stacks);
	print_single("compared_total", "Walks compared with the kernel's.", module->compared);
	print_single("mismatched_total", "Compared walks that differed.", module->mismatched);
	if (module->has_scan_limit) {
		print_single("scan_limit_percent", "The share of each CPU that scans may take.",
			     module->scan_limit);
		print_single("limited_total", "Walks that scan_limit has denied a slow path.",
			     module->limited);
	}
	if (module->has_ends)
		print_end_metrics(module);
	if (module->has_tables)
		print_table_metrics(&module->tables);

	describe("fixup_info", "The state of a fixup, and its reason.");
	for_each_fixup(fixup, module)
		print_sample("fixup_info", LABELS("fixup", fixup->name, "state", fixup->state,
						  "reason", fixup->reason), 1);
	describe("fixup_on_this_architecture", "Whether this architecture has a fixup.");
	for_each_fixup(fixup, module)
		print_sample("fixup_on_this_architecture", LABELS("fixup", fixup->name),
			     is_on_this_architecture(fixup));
	describe("repaired_total", "Stacks that a fixup changed.");
	for_each_fixup(fixup, module)
		print_sample("repaired_total", LABELS("fixup", fixup->name), fixup->repaired);
	describe("gave_up_total", "Stacks where a fixup lacked the evidence to act.");
	for_each_fixup(fixup, module)
		print_sample("gave_up_total", LABELS("fixup", fixup->name), fixup->gave_up);
}

enum exit_code status(enum format format)
{
	const struct module_state module = module_read();

	if (access("/sys/kernel", F_OK))
		err(EXIT_NOT_RUN, "sysfs is not mounted: /sys/kernel");

	switch (format) {
	case FORMAT_TEXT:
		print_table(&module);
		break;
	case FORMAT_JSON:
		print_object(&module);
		break;
	case FORMAT_PROMETHEUS:
		/* A job that writes this file only on success must not leave a stale one. */
		print_metrics(&module);
		return EXIT_RIGHT;
	}

	if (!module.loaded)
		return EXIT_NOT_LOADED;
	for_each_fixup(fixup, &module)
		if (is_refused(fixup))
			return EXIT_WRONG;
	return module.mismatched ? EXIT_WRONG : EXIT_RIGHT;
}
