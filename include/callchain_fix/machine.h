/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the walks need to know about the machine. <arch/machine.h> adds these, inline:
 *
 * in_module_space(address)       whether it may be a module's or generated code
 * in_guest(regs)                 whether perf gives no chain, because a KVM guest is running
 * read_user(to, from, size)      never faults, and refuses the kernel's addresses
 * user_return_address(word)      without a signature
 * stock_follows_record(fp)       whether the kernel's user walk would read a frame record there
 * next_user_record(record, fp)   the saved frame pointer, or 0 if that walk would stop
 * may_begin_signal_frame(word, word_size)   false rules one out above a frame record
 * pending_return(returns, slot, fp)         what a uretprobe took from the frame; @fp may be 0
 */
#ifndef CALLCHAIN_FIX_MACHINE_H
#define CALLCHAIN_FIX_MACHINE_H

#include <linux/mm.h>
#include <linux/ptrace.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/return_slots.h>
#include <callchain_fix/scan.h>
#include <callchain_fix/symbols.h>

#include <arch/machine.h>

struct arch_uprobe;

void trap_registers(struct registers *regs, const struct pt_regs *trap);
/* Whether reading it, without faults, cannot reach a device. */
bool is_ordinary_memory(const void *address);
/* 8 or 4, or 0 for a kind of process that is left to the kernel. */
unsigned int user_word_size(struct pt_regs *regs);
/* Whether the kernel's own walk takes this uprobe for the entry of a function. */
bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs);

#endif
