/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TABLES_COMPARE_H
#define TABLES_COMPARE_H

#include <callchain_fix/table.h>

/* A rule of any of the kinds from TABLE_FROM_SP on, or a TABLE_UNUSUAL, in the general form. */
struct unusual_rule spelled_out(const struct unwind_table *table, struct table_rule rule);
/* Prints the totals as members of a JSON object, and the first differences to stderr. */
void compare_with_libdw(const struct unwind_table *table, int file);

#endif
