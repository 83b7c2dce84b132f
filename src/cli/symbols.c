// SPDX-License-Identifier: GPL-2.0-only
/* One table of symbols. A later entry wins over an earlier one, whose code may be gone. */
#include <ctype.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "symbols.h"

/* kallsyms gives no sizes: a symbol reaches to the next one, or this far. */
#define LAST_SYMBOL_SIZE 4096

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

static struct symbol *symbols;
static size_t symbol_count, symbol_room;
static struct ring *bpf_news;
static bool kernel_shows_symbols, has_fragile_kprobes, has_call_thunk_test;

struct symbol symbol_add(const char *name, uint64_t start, uint64_t size)
{
	char *copy = strdup(name);

	if (symbol_count == symbol_room) {
		symbol_room = 2 * symbol_room + 1024;
		symbols = reallocarray(symbols, symbol_room, sizeof(*symbols));
	}
	if (!symbols || !copy)
		err(EXIT_NOT_RUN, "cannot keep the symbols");
	for (char *letter = copy; *letter; letter++)
		if (!isgraph((unsigned char)*letter))
			*letter = '?';
	symbols[symbol_count] = (struct symbol){ start, size, copy };
	return symbols[symbol_count++];
}

static int by_start(const void *one, const void *other)
{
	const struct symbol *first = one, *second = other;

	return (first->start > second->start) - (first->start < second->start);
}

void symbols_read_kernel(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	size_t in_order = symbol_count;
	char line[1024], *type;

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		uint64_t start = strtoull(line, &type, 16);
		char *name = type + strlen(" T ");

		has_fragile_kprobes |= !strcmp(name, FRAGILE_KPROBES_SYMBOL "\n");
		has_call_thunk_test |= !strcmp(type, " T is_callthunk\n");
		if (!start || !strchr("tTwW", type[1]))
			continue;
		kernel_shows_symbols = true;
		in_order += !strchr(name, '\t');
		name[strcspn(name, "\t\n")] = '\0';
		symbol_add(name, start, LAST_SYMBOL_SIZE);
	}
	fclose(file);

	/* The kernel's own symbols come first and in order. Aliases share a size. */
	qsort(symbols + in_order, symbol_count - in_order, sizeof(*symbols), by_start);
	for (size_t i = symbol_count; i-- > 1;) {
		uint64_t gap = symbols[i].start - symbols[i - 1].start;

		if (gap < 16 * LAST_SYMBOL_SIZE)
			symbols[i - 1].size = gap ?: symbols[i].size;
	}
}

void skip_without_kernel_symbols(void)
{
	if (!kernel_shows_symbols)
		skip("the kernel shows no addresses of symbols (kernel.kptr_restrict=2 hides all)");
}

void skip_near_kprobes(void)
{
	if (has_fragile_kprobes)
		skip("this kernel can crash at a breakpoint in or above a kprobe's handler");
}

bool looks_for_call_thunks(void)
{
	return has_call_thunk_test;
}

void symbols_watch_bpf(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .ksymbol = 1,
	};

	bpf_news = ring_map(event_open(&attr, THIS_TASK, "watch for BPF symbols"));
}

static void read_bpf_news(void)
{
	const struct ksymbol_record *record;

	while (bpf_news && (record = ring_next(bpf_news, PERF_RECORD_KSYMBOL)))
		if (!(record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
			symbol_add(record->name, record->start, record->size);
}

struct symbol symbol_find(const char *pattern)
{
	size_t literal = strcspn(pattern, "*?[");

	read_bpf_news();
	for (size_t i = symbol_count; i--;)
		if (!strncmp(pattern, symbols[i].name, literal) &&
		    !fnmatch(pattern, symbols[i].name, 0))
			return symbols[i];
	skip_without_kernel_symbols();
	skip("the kernel shows no symbol %s", pattern);
}

struct symbol symbol_at(uint64_t address)
{
	read_bpf_news();
	for (size_t i = symbol_count; i--;)
		if (address - symbols[i].start < symbols[i].size)
			return symbols[i];
	return (struct symbol){};
}
