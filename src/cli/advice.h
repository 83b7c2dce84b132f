/* SPDX-License-Identifier: GPL-2.0-only */
/* The end of check: which faults the host has, and what would repair them. */
#ifndef ADVICE_H
#define ADVICE_H

#include "check.h"
#include "output.h"

#ifdef __x86_64__
#define OLDEST_KERNEL "5.4"
#define OR_BACKPORTED ", or that of RHEL 8"
#else
#define OLDEST_KERNEL "5.10"
#define OR_BACKPORTED ""
#endif
#define KERNEL_IS_TOO_OLD \
	"The module cannot help: it needs Linux " OLDEST_KERNEL OR_BACKPORTED "."

bool kernel_is_too_old(void);

void advice_begin(void);
/* Both are false without the module. An older module that lacks the fixup has left it off. */
bool is_left_off(const char *fixup);
bool is_active(const char *fixup);
void advice_note(const struct result *wrong);
void advice_print(const struct totals *totals);
void advice_add(struct json_object *report);

#endif
