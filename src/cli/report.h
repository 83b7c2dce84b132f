/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints the results of check, as a line a case or as JSON. */
#ifndef REPORT_H
#define REPORT_H

#include "check.h"

void report_begin(bool json);
void report_case(const struct check_case *entry, const struct result *outcome);
void report_end(const unsigned int totals[VERDICT_COUNT]);

#endif
