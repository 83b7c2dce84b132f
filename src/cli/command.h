/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands of callchain-fix. */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>

enum exit_code { EXIT_RIGHT, EXIT_WRONG, EXIT_NOT_RUN, EXIT_NOT_LOADED };
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_PROMETHEUS };

struct survey_options {
	/* A @pid of 0 stands for all processes. */
	unsigned int seconds, frequency, pid;
};

/* @patterns is a NULL-terminated list of globs; an empty one picks every case. */
enum exit_code check(char *const *patterns, bool json, bool verbose);
enum exit_code list_cases(char *const *patterns);
enum exit_code status(enum format format);
enum exit_code survey(const struct survey_options *options, bool json);

#endif
