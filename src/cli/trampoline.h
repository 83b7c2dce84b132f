/* SPDX-License-Identifier: GPL-2.0-only */
/* A BPF trampoline on the function that test_lock() calls. */
#ifndef TRAMPOLINE_H
#define TRAMPOLINE_H

#include "observer.h"

struct trampoline {
	struct observer observer;
	struct symbol code;
	/* The true stack below the trampoline, which starts at the traced function. */
	struct stack callers;
	/* If the function jumps to it, the place from which on that function has returned. */
	uint64_t returned_at;
};

/* @program is "on_fentry" or "on_fexit". Also sets the oracle's trigger. */
struct trampoline trampoline_attach(const char *program);
/* The true stack below the trampoline's instruction at @address. */
struct stack trampoline_callers(const struct trampoline *trampoline, uint64_t address);

#endif
