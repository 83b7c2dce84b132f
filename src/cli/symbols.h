/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for the addresses of the kernel, of generated code and of the victim. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, size;
	const char *name;
};

/* Without /proc/kallsyms, the cases that need a kernel symbol skip. */
void symbols_read_kernel(void);
void skip_without_kernel_symbols(void);
/* Where that would crash, skips a case whose breakpoints a handler or an interrupt can reach. */
void skip_near_kprobes(void);
/* Whether the kernel's unwinder does so where it has no data. */
bool looks_for_call_thunks(void);
/* From now on, learn the BPF code that this process causes to be generated. */
void symbols_watch_bpf(void);
struct symbol symbol_add(const char *name, uint64_t start, uint64_t size);

/* The newest symbol that matches the glob @pattern. Skips the case if there is none. */
struct symbol symbol_find(const char *pattern);
/* Its name is NULL if no symbol holds @address. */
struct symbol symbol_at(uint64_t address);

#endif
