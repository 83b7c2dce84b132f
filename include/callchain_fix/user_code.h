/* SPDX-License-Identifier: GPL-2.0-only */
/* What the current process's code says about its calls. */
#ifndef CALLCHAIN_FIX_USER_CODE_H
#define CALLCHAIN_FIX_USER_CODE_H

#include <callchain_fix/scan.h>
#include <callchain_fix/uprobe_state.h>

bool follows_user_call(unsigned long address);
/* The return address and its slot, as scan.h has it, if @regs are those of a function's entry. */
bool return_at_entry(const struct registers *regs, const struct memory *memory,
		     unsigned long *slot, unsigned long *word);
/* Whether the call that ends at @address goes to @ip, given the registers @regs at @ip. */
bool call_leads_to(unsigned long address, unsigned long ip, const struct registers *regs,
		   struct memory *memory);
/* If a uprobe's breakpoint is at @ip and its instruction is known, lets a scan start with that. */
void uncover_breakpoint(struct memory *memory, unsigned long ip,
			const struct uprobe_state *uprobes);

#endif
