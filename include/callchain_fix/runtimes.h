/* SPDX-License-Identifier: GPL-2.0-only */
/* Runtimes whose frames no table describes and no scan can follow, as one more source of rules. */
#ifndef CALLCHAIN_FIX_RUNTIMES_H
#define CALLCHAIN_FIX_RUNTIMES_H

#include <callchain_fix/rule.h>

#define KNOWN_PROCESSES 16
#define ROOT_SIZE 16

struct memory;
struct pt_regs;
struct rule_finder;

enum runtime { RUNTIME_HOTSPOT, RUNTIME_LUAJIT, RUNTIME_COROUTINES };

enum runtime_answer {
	NOT_A_RUNTIME,
	RUNTIME_HAS_RULE,
	/* The frame is a coroutine's root, or is changing stacks. */
	RUNTIME_ENDS_STACK,
};

struct runtime_finder {
	/* Cleared when the allowance denies a step, and when sp is lost. */
	bool is_on;
	/* No frame of this stack has been asked about. */
	bool is_first;
	/* This stack is searched for the runtimes that the process has not shown. */
	bool explores;
	/* The entry of @processes for this walk. */
	struct known_process *process;
	/* A secret hash of the process and of the size of its code. */
	u64 salt;

	/* The rest outlives a walk. Only a CPU's outermost walk has @java_sites. */
	u64 *java_sites;
	u64 secret;
	struct known_process {
		u64 address_space;
		/* Mask of the runtimes whose code it has shown. Only they are asked for free. */
		u8 runtimes;
		/* Counts the stacks in which the others were asked, or left out. */
		u8 explorations;
	} processes[KNOWN_PROCESSES];
};

static inline void begin_runtimes(struct runtime_finder *runtimes, u64 address_space,
				  unsigned long code_size)
{
	struct known_process *process = &runtimes->processes[address_space % KNOWN_PROCESSES];

	if (process->address_space != address_space)
		*process = (struct known_process){ address_space };
	runtimes->process = process;
	runtimes->salt = (address_space * runtimes->secret + code_size) * runtimes->secret;
	runtimes->is_first = true;
	runtimes->explores = false;
}

static inline bool has_shown(const struct runtime_finder *runtimes, enum runtime runtime)
{
	return runtimes->is_on && runtimes->process->runtimes & BIT(runtime);
}

enum runtime_answer runtime_rule(struct rule_finder *finder, const struct unwind_frame *frame,
				 struct unwind_rule *rule);
/* Whether a runtime has @frame return to @ip, with this @sp and @fp, though no call precedes it. */
bool runtime_returns_to(struct rule_finder *finder, const struct unwind_frame *frame,
			unsigned long ip, unsigned long sp, unsigned long fp);

/* What each runtime answers. Its file is in runtimes/, or in that of the architecture. */
bool hotspot_rule(struct rule_finder *finder, const struct unwind_frame *frame,
		  struct unwind_rule *rule);
bool hotspot_returns_to(struct memory *memory, unsigned long ip, unsigned long sp,
			unsigned long fp);
/* x86-64 only. */
bool luajit_rule(struct rule_finder *finder, const struct unwind_frame *frame,
		 struct unwind_rule *rule);
/* Whether @ip is the return address that a coroutine's first function is given. */
bool is_coroutine_root(struct memory *memory, unsigned long ip);

/* While a root itself runs, the link register still holds its address. */
static inline bool returns_to_root(struct memory *memory, const struct unwind_frame *frame,
				   unsigned long ip)
{
	return frame->ip - ip >= ROOT_SIZE && is_coroutine_root(memory, ip);
}

/* In a switch there is a rule only until sp is the other context's. */
enum runtime_answer coroutine_rule(struct memory *memory, const struct unwind_frame *frame,
				   struct unwind_rule *rule);
/* x86-64 only. Whether swapcontext() has loaded the new sp, of which its unwind data is silent. */
bool has_swapped_context(struct memory *memory, const struct pt_regs *regs);

#endif
