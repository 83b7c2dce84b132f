// SPDX-License-Identifier: GPL-2.0-only
/* Attaches an fentry or fexit program, and learns the true stack below its trampoline. */
#include "oracle.h"
#include "trampoline.h"
#include "triggers.h"

struct trampoline trampoline_attach(const char *program)
{
	struct trampoline trampoline;
	uint64_t caller;

	oracle_use(test_lock);
	trampoline.function_callers = callers_of(symbol_find(TRACED_FUNCTION));

	symbols_watch_bpf();
	trampoline.observer = observe_with(program);
	trampoline.code = symbol_at(return_address_of(program_code(program)));
	if (!trampoline.code.name)
		skip("the BPF trampoline has no symbol");

	/* The traced function calls its trampoline, or on newer kernels jumps to it. */
	caller = return_address_of(trampoline.code);
	trampoline.callers = trampoline.function_callers;
	if (caller != trampoline.callers.frames[0].address)
		trampoline.callers = on_top(caller, trampoline.callers);
	return trampoline;
}
