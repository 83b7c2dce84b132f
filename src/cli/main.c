// SPDX-License-Identifier: GPL-2.0-only
/* The command line of callchain-fix. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "output.h"

#define DEFAULT_SECONDS 10
#define MAX_SECONDS 3600
#define DEFAULT_FREQUENCY 99

static const char usage[] =
	"Usage: callchain-fix check [--json] [--list] [--verbose] [CASE|FIXUP]...\n"
	"       callchain-fix survey [--seconds N] [--frequency HZ] [--pid PID] [--json]\n"
	"       callchain-fix status [--json | --prometheus]\n"
	"       callchain-fix --help | --version\n";

static const char help[] =
	"\n"
	"check takes stacks through perf and BPF on call paths that it knows, says for each\n"
	"case whether the running kernel gave the true stack, and ends with advice. It needs\n"
	"root, works with or without the callchain_fix module, and leaves nothing behind.\n"
	"\n"
	"survey samples this host, and says for each program how many of its stacks are\n"
	"whole, where and why the others end, and what the module costs. It needs root,\n"
	"works with or without the module, and leaves nothing behind.\n"
	"\n"
	"status shows the module's fixups with their states and counters. It needs no root.\n"
	"\n"
	"  CASE, FIXUP     run only these cases, or those of this fixup; wildcards work\n"
	"  --json          print one JSON object\n"
	"  --list          name the cases and their fixups, and run none\n"
	"  --verbose       print a line for each case on a terminal too\n"
	"  --seconds N     sample for so long, up to an hour (default: 10)\n"
	"  --frequency HZ  take so many samples a second on each CPU (default: 99)\n"
	"  --pid PID       report only this process\n"
	"  --prometheus    print metrics for node_exporter's textfile collector\n"
	"\n"
	"Exit status: 0 all is well; 1 a case is wrong, a fixup is refused or a walk\n"
	"mismatched; 2 a case ended in an error, nothing could run, or bad usage;\n"
	"3 status found no module.\n";

struct request {
	bool json, list, prometheus, verbose;
	/* Those that were not given are 0. */
	struct survey_options survey;
	char *const *arguments;
};

static enum exit_code bad_usage(const char *cause)
{
	if (cause)
		warnx("%s", cause);
	fputs(usage, stderr);
	return EXIT_NOT_RUN;
}

static unsigned int number_for(const char *option, unsigned int most)
{
	char *end;
	const unsigned long number = strtoul(optarg, &end, 10);

	if (!isdigit((unsigned char)*optarg) || *end || !number || number > most)
		errx(EXIT_NOT_RUN, "%s takes a whole number from 1 to %u, not '%s'", option, most,
		     printable(optarg));
	return number;
}

/* What is wrong with the options for @command, or NULL. */
static const char *foreign_option(const struct request *request, const char *command)
{
	const struct survey_options *given = &request->survey;

	if (request->prometheus && strcmp(command, "status"))
		return "--prometheus belongs to status";
	if (request->list && strcmp(command, "check"))
		return "--list belongs to check";
	if (request->verbose && strcmp(command, "check"))
		return "--verbose belongs to check";
	if ((given->seconds || given->frequency || given->pid) && strcmp(command, "survey"))
		return "--seconds, --frequency and --pid belong to survey";
	return NULL;
}

static enum exit_code run_survey(struct request request)
{
	if (*request.arguments)
		return bad_usage("survey takes no argument");
	request.survey.seconds = request.survey.seconds ?: DEFAULT_SECONDS;
	request.survey.frequency = request.survey.frequency ?: DEFAULT_FREQUENCY;
	return survey(&request.survey, request.json);
}

static enum exit_code run_check(struct request request)
{
	if (request.list && request.json)
		return bad_usage("--list has no JSON form");
	return request.list ? list_cases(request.arguments) :
			      check(request.arguments, request.json, request.verbose);
}

static enum exit_code run_status(struct request request)
{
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
		{ "verbose", no_argument, NULL, 'v' },
		{ "seconds", required_argument, NULL, 's' },
		{ "frequency", required_argument, NULL, 'f' },
		{ "pid", required_argument, NULL, 'P' },
		/* Earlier versions have taken these for the only option that began so. */
		{ "p", no_argument, NULL, 'p' },
		{ "v", no_argument, NULL, 'V' },
		{ "ve", no_argument, NULL, 'V' },
		{ "ver", no_argument, NULL, 'V' },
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
		case 'v':
			request.verbose = true;
			break;
		case 's':
			request.survey.seconds = number_for("--seconds", MAX_SECONDS);
			break;
		case 'f':
			request.survey.frequency = number_for("--frequency", INT_MAX);
			break;
		case 'P':
			request.survey.pid = number_for("--pid", INT_MAX);
			break;
		default:
			return bad_usage(NULL);
		}
	}

	if (optind == argc)
		return bad_usage("no command given");
	request.arguments = argv + optind + 1;
	if (foreign_option(&request, argv[optind]))
		return bad_usage(foreign_option(&request, argv[optind]));
	if (!strcmp(argv[optind], "survey"))
		return run_survey(request);
	if (!strcmp(argv[optind], "check"))
		return run_check(request);
	if (!strcmp(argv[optind], "status"))
		return run_status(request);
	warnx("unknown command '%s'", printable(argv[optind]));
	return bad_usage(NULL);
}

int main(int argc, char **argv)
{
	enum exit_code code = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_NOT_RUN, "cannot write the output");
	return code;
}
