/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints the results of check, as a line a case or as JSON. */
#ifndef REPORT_H
#define REPORT_H

#include "check.h"

/* Without @verbose, a terminal gets a progress line in place of a line for each case. */
void report_begin(bool json, bool verbose);
void report_start_of(const struct check_case *entry);
void report_case(const struct check_case *entry, const struct result *outcome);
void report_end(const struct totals *totals);

#endif
