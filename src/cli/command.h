/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands of callchain-fix. */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>

enum exit_code { EXIT_RIGHT, EXIT_WRONG, EXIT_NOT_RUN, EXIT_NOT_LOADED };
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_PROMETHEUS };

/* @patterns is a NULL-terminated list of globs; an empty one picks every case. */
enum exit_code check(char *const *patterns, bool json);
enum exit_code list_cases(char *const *patterns);
enum exit_code status(enum format format);

#endif
