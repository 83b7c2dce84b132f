// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the table of a file, and prints a JSON object about it.
 *
 *   -c       compare it with libdw
 *   -d       list each offset at which its rule changes
 *   -l COUNT look up so many random offsets that have a rule, for callgrind to count
 *   -r ROOM  allow it so many bytes
 *   -f CALL  let that call of the source fail
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compare.h"
#include "source.h"

static const char *const verdicts[] = {
	[TABLE_MADE] = "made",
	[REFUSED_NO_UNWIND_DATA] = "no unwind data",
	[REFUSED_MALFORMED] = "malformed",
	[REFUSED_TOO_LARGE] = "too large",
	[REFUSED_NO_MEMORY] = "no memory",
	[REFUSED_UNREADABLE] = "unreadable",
};

static const char *const kinds[] = {
	[TABLE_NO_RULE] = "none",
	[TABLE_SIGNAL_FRAME] = "signal",
	[TABLE_UNUSUAL] = "unusual",
	[TABLE_OUTERMOST] = "outermost",
	[TABLE_FROM_SP] = "plain",
	[TABLE_FROM_FP] = "plain",
	[TABLE_RECORD] = "record",
};

/* Leaves out a value that is the same as @usual. */
static void print_value(const char *name, struct register_rule rule, unsigned int usual)
{
	if (rule.base == usual && !rule.offset && !rule.loaded)
		return;
	printf(" %s=%s", name, rule.loaded ? "[" : "");
	if (rule.base == GPR_NONE) {
		putchar('?');
		return;
	}
	if (rule.base == GPR_CFA || rule.base == GPR_SP || rule.base == GPR_FP)
		printf(rule.base == GPR_CFA ? "cfa" : rule.base == GPR_SP ? "sp" : "fp");
	else
		printf("r%u", rule.base);
	printf("%+d%s", rule.offset, rule.loaded ? "]" : "");
	if (rule.addend)
		printf("%+d", rule.addend);
}

static void print_rule(const struct unwind_table *table, struct table_rule rule)
{
	struct unusual_rule values;

	printf("%s", kinds[rule.kind]);
	if (rule.kind != TABLE_UNUSUAL && rule.kind < TABLE_FROM_SP)
		return;
	values = spelled_out(table, rule);
	print_value("cfa", values.cfa, GPR_NONE);
	print_value("ra", values.return_address, GPR_LINK);
	print_value("sp", values.sp, GPR_CFA);
	print_value("fp", values.fp, GPR_FP);
	print_value("base", values.base, HAS_LINK_REGISTER ? GPR_NONE : GPR_BASE);
}

static void print_rows(const struct unwind_table *table, size_t file_size)
{
	struct table_rule last = {}, rule;

	printf(", \"rows\": [[0, \"none\"]");
	for (unsigned long offset = 0; offset <= file_size + TABLE_BUCKET_SIZE; offset++) {
		rule = checked_rule_at(table, offset);
		if (!memcmp(&rule, &last, sizeof(rule)))
			continue;
		printf(", [%lu, \"", offset);
		print_rule(table, rule);
		printf("\"]");
		last = rule;
	}
	putchar(']');
}

__attribute__((noipa)) struct table_rule counted_lookup(const struct unwind_table *table,
							unsigned long offset)
{
	return table_rule_at(table, offset);
}

static void look_up(const struct unwind_table *table, long count)
{
	while (count > 0) {
		unsigned long offset = table->start + random() % table->length;

		if (table_rule_at(table, offset).kind != TABLE_NO_RULE)
			count -= counted_lookup(table, offset).kind != TABLE_NO_RULE;
	}
}

int main(int argc, char **argv)
{
	struct table_source source = {};
	bool compare = false, dump = false;
	struct unwind_table *table;
	enum table_verdict verdict;
	size_t room = 1 << 30;
	long lookups = 0;
	int option, file;

	while ((option = getopt(argc, argv, "cdl:r:f:")) != -1) {
		compare |= option == 'c';
		dump |= option == 'd';
		if (option == 'l')
			lookups = atol(optarg);
		if (option == 'r')
			room = atol(optarg);
		if (option == 'f')
			source.failing_call = atol(optarg);
		if (option == '?')
			return 2;
	}
	file = optind + 1 == argc ? open(argv[optind], O_RDONLY) : -1;
	if (file < 0)
		errx(2, "name one file that can be read");
	source.size = lseek(file, 0, SEEK_END);
	source.bytes = mmap(NULL, source.size ?: 1, PROT_READ, MAP_PRIVATE, file, 0);
	if (source.bytes == MAP_FAILED)
		err(1, "mmap");

	verdict = make_checked_table(&source, room, &table);
	printf("{\"verdict\": \"%s\", \"calls\": %lu, \"read\": %lu, \"yields\": %lu, \"peak\": %zu",
	       verdicts[verdict], source.calls, source.bytes_read, source.yields,
	       source.peak_memory);
	if (table)
		printf(", \"size\": %u, \"word_size\": %u, \"rules\": %td",
		       table->size, table->word_size,
		       (const struct table_rule *)table->unusual_rules - table->rules);
	if (table)
		printf(", \"gap\": [%lu, %lu]", table->gap_start, table->gap_size);
	if (table && compare)
		compare_with_libdw(table, file);
	if (table && dump)
		print_rows(table, source.size);
	if (table)
		look_up(table, lookups);
	puts("}");
	kvfree(table);
	return 0;
}
