// SPDX-License-Identifier: GPL-2.0-only
/* The command line of callchain-fix. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static const char usage[] =
	"Usage: callchain-fix check [--json] [--list] [CASE|FIXUP]...\n"
	"       callchain-fix status [--json | --prometheus]\n"
	"       callchain-fix --help | --version\n";

static const char help[] =
	"\n"
	"check takes stacks through perf and BPF on call paths that it knows, says for each\n"
	"case whether the running kernel gave the true stack, and ends with advice. It needs\n"
	"root, works with or without the callchain_fix module, and leaves nothing behind.\n"
	"\n"
	"status shows the module's fixups with their states and counters. It needs no root.\n"
	"\n"
	"  CASE, FIXUP   run only these cases, or those of this fixup; wildcards work\n"
	"  --json        print one JSON object\n"
	"  --list        name the cases and their fixups, and run none\n"
	"  --prometheus  print metrics for node_exporter's textfile collector\n"
	"\n"
	"Exit status: 0 all is well; 1 a case is wrong, a fixup is refused or a walk\n"
	"mismatched; 2 nothing could run, or bad usage; 3 status found no module.\n";

struct request {
	bool json, list, prometheus;
	char *const *arguments;
};

static enum exit_code bad_usage(const char *cause)
{
	if (cause)
		warnx("%s", cause);
	fputs(usage, stderr);
	return EXIT_NOT_RUN;
}

static enum exit_code run_check(struct request request)
{
	if (request.prometheus)
		return bad_usage("--prometheus belongs to status");
	if (request.list && request.json)
		return bad_usage("--list has no JSON form");
	return request.list ? list_cases(request.arguments) :
			      check(request.arguments, request.json);
}

static enum exit_code run_status(struct request request)
{
	if (request.list)
		return bad_usage("--list belongs to check");
	if (*request.arguments)
		return bad_usage("status takes no argument");
	if (request.json && request.prometheus)
		return bad_usage("choose --json or --prometheus");
	return status(request.json ? FORMAT_JSON :
		      request.prometheus ? FORMAT_PROMETHEUS : FORMAT_TEXT);
}

static enum exit_code run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ "json", no_argument, NULL, 'j' },
		{ "list", no_argument, NULL, 'l' },
		{ "prometheus", no_argument, NULL, 'p' },
		{}
	};
	struct request request = {};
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
			request.json = true;
			break;
		case 'l':
			request.list = true;
			break;
		case 'p':
			request.prometheus = true;
			break;
		default:
			return bad_usage(NULL);
		}
	}

	if (optind == argc)
		return bad_usage("no command given");
	request.arguments = argv + optind + 1;
	if (!strcmp(argv[optind], "check"))
		return run_check(request);
	if (!strcmp(argv[optind], "status"))
		return run_status(request);
	warnx("unknown command '%s'", argv[optind]);
	return bad_usage(NULL);
}

int main(int argc, char **argv)
{
	enum exit_code code = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_NOT_RUN, "cannot write the output");
	return code;
}
