// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes the module's files in sysfs. */
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "command.h"
#include "module.h"
#include "output.h"

static void read_text(const char *directory, const char *name, char *text, size_t room)
{
	char path[PATH_MAX];
	size_t length = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "re");
	if (file)
		length = fread(text, 1, room - 1, file);
	if (!file || ferror(file))
		err(EXIT_NOT_RUN, "cannot read %s", path);
	fclose(file);
	text[length - (length && text[length - 1] == '\n')] = '\0';
	make_printable(text, room);
}

static uint64_t read_count(const char *directory, const char *name)
{
	char text[32], *end;
	uint64_t count;

	read_text(directory, name, text, sizeof(text));
	count = strtoull(text, &end, 10);
	if (!isdigit(*text) || *end)
		errx(EXIT_NOT_RUN, "%s/%s holds '%s', not a count", directory, name, text);
	return count;
}

static void read_fixup(const char *name, struct fixup_state *fixup)
{
	char directory[sizeof(MODULE_FILES "/") + NAME_MAX];

	snprintf(directory, sizeof(directory), MODULE_FILES "/%s", name);
	snprintf(fixup->name, sizeof(fixup->name), "%s", name);
	make_printable(fixup->name, sizeof(fixup->name));
	read_text(directory, "state", fixup->state, sizeof(fixup->state));
	read_text(directory, "reason", fixup->reason, sizeof(fixup->reason));
	fixup->repaired = read_count(directory, "repaired");
	fixup->gave_up = read_count(directory, "gave_up");
}

static void read_dry_run(struct module_state *module)
{
	char value[8];

	/* An older module, which may still be loaded, has none. */
	if (access(MODULE_PARAMETERS "/dry_run", F_OK))
		return;
	read_text(MODULE_PARAMETERS, "dry_run", value, sizeof(value));
	module->dry_run = *value == 'Y';
	module->compared = read_count(MODULE_FILES, "compared");
	module->mismatched = read_count(MODULE_FILES, "mismatched");
}

static void read_scan_limit(struct module_state *module)
{
	module->has_scan_limit = !access(MODULE_PARAMETERS "/scan_limit", F_OK);
	if (!module->has_scan_limit)
		return;
	module->scan_limit = read_count(MODULE_PARAMETERS, "scan_limit");
	module->limited = read_count(MODULE_FILES, "limited");
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Each file whose name begins with @prefix counts the reason that follows it. */
static struct reason_counts read_reasons(const char *directory, const char *prefix)
{
	struct reason_counts counts = {};
	struct dirent **entries;
	int count = scandir(directory, &entries, is_visible, alphasort);

	if (count < 0)
		err(EXIT_NOT_RUN, "cannot read %s", directory);
	counts.all = allocated(calloc(count, sizeof(*counts.all)));
	for (int i = 0; i < count; i++) {
		struct reason_count *entry = &counts.all[counts.length];
		const char *name = entries[i]->d_name;

		if (!strncmp(name, prefix, strlen(prefix))) {
			snprintf(entry->reason, sizeof(entry->reason), "%s", name + strlen(prefix));
			make_printable(entry->reason, sizeof(entry->reason));
			entry->count = read_count(directory, name);
			counts.length++;
		}
		free(entries[i]);
	}
	free(entries);
	return counts;
}

static void read_ends(struct module_state *module)
{
	module->has_ends = !access(MODULE_FILES "/walk_ns", F_OK);
	if (!module->has_ends)
		return;
	module->walk_ns = read_count(MODULE_FILES, "walk_ns");
	module->ends = read_reasons(MODULE_FILES, "ended_");
}

static void read_tables(struct module_state *module)
{
	struct table_state *tables = &module->tables;

	module->has_tables = !access(MODULE_PARAMETERS "/table_memory", F_OK);
	if (!module->has_tables)
		return;
	tables->memory_mib = read_count(MODULE_PARAMETERS, "table_memory");
	tables->files = read_count(TABLE_FILES, "files");
	tables->bytes = read_count(TABLE_FILES, "bytes");
	tables->pending = read_count(TABLE_FILES, "pending");
	tables->made = read_count(TABLE_FILES, "made");
	tables->evicted = read_count(TABLE_FILES, "evicted");
	tables->lock_busy = read_count(TABLE_FILES, "lock_busy");
	tables->refusals = read_reasons(TABLE_FILES "/refused", "");
}

static int is_fixup(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && is_visible(entry);
}

uint64_t module_instance(void)
{
	FILE *file = fopen("/sys/module/callchain_fix/initstate", "re");
	struct stat status = {};
	char state[16];

	if (!file)
		return 0;
	if (fgets(state, sizeof(state), file) && !strcmp(state, "live\n"))
		fstat(fileno(file), &status);
	fclose(file);
	return status.st_ino;
}

struct module_state module_read(void)
{
	struct module_state module = { .instance = module_instance() };
	struct dirent **entries;
	int count = scandir(MODULE_FILES, &entries, is_fixup, alphasort);

	if (count < 0 && errno == ENOENT)
		return module;
	if (count >= 0)
		module.fixups = calloc(count, sizeof(*module.fixups));
	if (!module.fixups)
		err(EXIT_NOT_RUN, "cannot read " MODULE_FILES);

	module.loaded = true;
	read_text("/sys/module/callchain_fix", "version", module.version, sizeof(module.version));
	module.stacks = read_count(MODULE_FILES, "stacks");
	read_dry_run(&module);
	read_scan_limit(&module);
	read_tables(&module);
	read_ends(&module);
	module.fixup_count = count;
	for (int i = 0; i < count; i++) {
		read_fixup(entries[i]->d_name, &module.fixups[i]);
		free(entries[i]);
	}
	free(entries);
	return module;
}

void exempt_from_scan_limit(void)
{
	int file = open(MODULE_FILES "/exempt", O_WRONLY | O_CLOEXEC);

	/* Without the module, or with an older one, there is no limit. */
	if (file < 0 && errno == ENOENT)
		return;
	require(file < 0 || setpgid(0, 0) ? -1 : write(file, "1", 1),
		"write " MODULE_FILES "/exempt");
	close(file);
}

const char *table_verdict(const char *name)
{
	static char *line;
	static size_t room;
	FILE *file = fopen(TABLE_FILES "/names", "re");
	bool found = false;

	require(file ? 0 : -1, "read " TABLE_FILES "/names");
	while (!found && getline(&line, &room, file) > 0)
		found = strstr(line, name);
	fclose(file);
	return found ? strtok(line, " ") : "";
}

bool in_state(const struct fixup_state *fixup, const char *state)
{
	return !strcmp(fixup->state, state);
}
