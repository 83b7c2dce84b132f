// SPDX-License-Identifier: GPL-2.0-only
/* The command line of callchain-fix. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

static const char usage[] =
	"Usage: callchain-fix check [--json] [--list] [CASE|FIXUP]...\n"
	"       callchain-fix --help | --version\n";

static const char help[] =
	"\n"
	"check takes stacks through perf and BPF on call paths that it knows, and says for\n"
	"each case whether the running kernel gave the true stack. It needs root, works with\n"
	"or without the callchain_fix module, and leaves nothing behind.\n"
	"\n"
	"  CASE, FIXUP  run only these cases, or those of this fixup; wildcards work\n"
	"  --json       print one JSON object\n"
	"  --list       name the cases and their fixups, and run none\n"
	"\n"
	"Exit status: 0 all are right, 1 one is wrong, 2 none could run or bad usage.\n";

static enum exit_code run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ "json", no_argument, NULL, 'j' },
		{ "list", no_argument, NULL, 'l' },
		{}
	};
	bool json = false, list = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'h':
			printf("%s%s", usage, help);
			return EXIT_RIGHT;
		case 'V':
			puts("callchain-fix " CALLCHAIN_FIX_VERSION);
			return EXIT_RIGHT;
		case 'j':
			json = true;
			break;
		case 'l':
			list = true;
			break;
		default:
			goto bad_usage;
		}
	}

	if (optind == argc)
		warnx("no command given");
	else if (strcmp(argv[optind], "check"))
		warnx("unknown command '%s'", argv[optind]);
	else if (list && json)
		warnx("--list has no JSON form");
	else
		return list ? list_cases(argv + optind + 1) : check(argv + optind + 1, json);
bad_usage:
	fputs(usage, stderr);
	return EXIT_NOT_RUN;
}

int main(int argc, char **argv)
{
	enum exit_code code = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_NOT_RUN, "cannot write the output");
	return code;
}
