// SPDX-License-Identifier: GPL-2.0-only
/* Attaches an fentry or fexit program, and learns the true stack below its trampoline. */
#include "kprobes.h"
#include "trampoline.h"
#include "triggers.h"

struct trampoline trampoline_attach(const char *program)
{
	struct trampoline trampoline;
	struct symbol traced = symbol_find(TRACED_FUNCTION), body = traced, called;

	oracle_use(test_lock);
	trampoline.callers = callers_of(traced);
	body.start = after_patch_site(traced);
	trampoline.callers = on_top(body.start, trampoline.callers);

	symbols_watch_bpf();
	trampoline.observer = observe_with(program);
	called = program_code(program);
	trampoline.code = symbol_at(return_address_of(called));
	if (!trampoline.code.name)
		skip("the BPF trampoline has no symbol");
	/* The kernel announces a page for a trampoline, though the program may lie within that. */
	if (called.start - trampoline.code.start < trampoline.code.size) {
		trampoline.code.size = called.start - trampoline.code.start;
		symbol_add(called.name, called.start, called.size);
	}
	trampoline.returned_at = patch_is_jump(body.start) ? return_address_of(body) : UINT64_MAX;
	return trampoline;
}

/* Kernels that jump to the trampoline promise an fexit program a stack without the function. */
struct stack trampoline_callers(const struct trampoline *trampoline, uint64_t address)
{
	return address < trampoline->returned_at ? trampoline->callers :
						   without_top(trampoline->callers);
}
