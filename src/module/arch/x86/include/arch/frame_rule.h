/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds where a function of a 64-bit process has its return address, from its code alone. */
#ifndef CALLCHAIN_FIX_X86_FRAME_RULE_H
#define CALLCHAIN_FIX_X86_FRAME_RULE_H

#include <arch/path_search.h>
#include <callchain_fix/scan.h>

/* The instructions that are decoded for one function. */
#define RULE_BUDGET 3072
/* The bytes that are searched for its prologue. */
#define PROLOGUE_REACH 8192

/*
 * Gives its results as scan_code() does, and takes the same request. Without a rule, the slot is
 * unknown.
 */
bool find_frame_rule(struct scan *scan, struct path_search *search);

#endif
