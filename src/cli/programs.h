/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads and runs the built-in BPF programs. A failure skips the case. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "images.h"
#include "symbols.h"

/* Loads the programs that the NULL-terminated @names lists, and no others. */
struct bpf_object *programs_load(const struct image *image, const char *const *names);
int program_fd(struct bpf_object *object, const char *name);
/* Runs a perf_event program in this task, at least once. */
int program_prepare(struct bpf_object *object, const char *name);
void program_run(int prepared);
/* The only element of an array. */
void array_read(struct bpf_object *object, const char *name, void *value);
void array_write(struct bpf_object *object, const char *name, const void *value);
/* The JIT code of a function that was loaded after symbols_watch_bpf(). */
struct symbol program_code(const char *name);

#endif
