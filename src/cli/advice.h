/* SPDX-License-Identifier: GPL-2.0-only */
/* The end of check: which faults the host has, and what would repair them. */
#ifndef ADVICE_H
#define ADVICE_H

#include "check.h"
#include "output.h"

void advice_begin(void);
/* Both are false without the module. An older module that lacks the fixup has left it off. */
bool is_left_off(const char *fixup);
bool is_active(const char *fixup);
void advice_note(const struct result *wrong);
void advice_print(const unsigned int totals[VERDICT_COUNT]);
void advice_add(struct json_object *report);

#endif
