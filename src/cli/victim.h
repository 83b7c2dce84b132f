/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the built-in victim program from memory, so that its probes touch no file of the host. */
#ifndef VICTIM_H
#define VICTIM_H

#include "events.h"
#include "images.h"
#include "stack.h"

/* Makes the victim's symbols known, and sets it to call the function @scenario. */
void victim_load(const struct image *image, const char *scenario);
struct perf_event_attr victim_probe(const char *symbol, bool on_return);
/* These two take a NULL-terminated list. The stack's top comes first. */
void victim_hook_returns(const char *const *functions);
struct stack victim_stack(const char *const *functions);
void victim_run(void);
/* Part of the path of the victim's file, and of no other. */
const char *victim_name(void);

#endif
