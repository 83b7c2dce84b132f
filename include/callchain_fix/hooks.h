/* SPDX-License-Identifier: GPL-2.0-only */
/* The ftrace redirects from the kernel's functions to their wrappers. */
#ifndef CALLCHAIN_FIX_HOOKS_H
#define CALLCHAIN_FIX_HOOKS_H

#include <callchain_fix/compat.h>
#include <callchain_fix/fixups.h>
#include <callchain_fix/symbols.h>

/* Unless @err is 0: why a function cannot be used, as the rest of a sentence about it. */
struct refusal {
	int err;
	const char *cause;
};

#define REFUSAL_MISSING ((struct refusal){ \
	-ENOENT, "is missing from this kernel, or cannot be traced" })

/* The caller serialises these. Sets of hooks are masks of BIT(hook_id). */
struct refusal hook_attach(enum hook_id id);
void hooks_detach_all_but(unsigned long keep);
void hooks_exit(void);
/* Set while kernel.ftrace_enabled=0 has silenced the hooks, which it can only on old kernels. */
struct refusal hooks_silenced(void);
enum symbol_id hook_symbol(enum hook_id id);

#ifdef CALLCHAIN_PARAMETERS
struct perf_callchain_entry *wrap_get_callchain(CALLCHAIN_PARAMETERS);
#else
#define wrap_get_callchain NULL
#endif
void wrap_callchain_kernel(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs);
void wrap_callchain_user(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs);
extern typeof(perf_get_regs_user) wrap_get_regs_user;
unsigned int wrap_save_user_stack(unsigned long *store, unsigned int size);
int wrap_defer_stack(struct unwind_work *work, u64 *cookie);
#ifdef CONFIG_X86
unsigned long wrap_copy_from_user(void *to, const void __user *from, unsigned long size);
#define wrap_output_forward NULL
#define wrap_output_backward NULL
#else
#define wrap_copy_from_user NULL
int wrap_output_forward(struct perf_output_handle *handle, struct perf_sample_data *data,
			struct perf_event *event, unsigned int size);
int wrap_output_backward(struct perf_output_handle *handle, struct perf_sample_data *data,
			 struct perf_event *event, unsigned int size);
#endif

#endif
