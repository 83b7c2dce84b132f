/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that an architecture supplies. These are inline, or types:
 *
 * <arch/registers.h>     enum gpr, and the constants of the instruction set
 * <arch/unwinder.h>      struct unwinder, which may be copied to try a step; regs_are_empty();
 *                        unwinder_is_lost(): whether it has met what only the kernel can walk
 * <arch/machine.h>       in_module_space(): whether an address may be a module's or generated code
 *                        in_guest(): whether perf gives no chain, as a KVM guest is running
 *                        address_space_id(): a number that no other process has had
 *                        unmap_count(): a number that grows when a present page leaves a process
 *                        interrupts_are_on()
 *                        interrupt_repeats_sample(): whether an irq_work would bring this one again
 *                        vdso_id(): a number that processes with the same vDSO share
 *                        may_swap_context(): whether to ask has_swapped_context()
 *                        pending_return(): what a uretprobe took from a frame
 * <arch/user_memory.h>   read_user(), which never faults and refuses the kernel's addresses
 *                        user_reads_begin() and user_reads_end(), and for use between them,
 *                        read_user_word() and read_user_longs()
 *                        user_window_open() and user_window_close(), between which no function is
 *                        called; read_in_window() reads below a window_end(), or goes to a label
 *                        is_code_address(): whether user code could lie there
 *                        user_return_address(): a word without its signature
 *                        kernel_follows(): whether the kernel's walk goes on to a frame record
 *
 * needs.c has the tables of needs.h, kernel/ the steps that kernel_walk.h declares, and runtimes/
 * the code that runtimes.h and hotspot.h ask about.
 */
#ifndef CALLCHAIN_FIX_ARCH_H
#define CALLCHAIN_FIX_ARCH_H

#include <callchain_fix/scan.h>

struct arch_uprobe;
struct code_page;
struct kernel_frame;
struct kernel_walk;
struct page_owner;
struct path_search;
struct perf_callchain_entry;
struct perf_callchain_entry_ctx;
struct perf_event_attr;
struct perf_sample_data;
struct pt_regs;
struct table_rule;
struct unwinder;
struct user_walk;
struct vm_area_struct;
struct walk_context;

/* Instructions */

/* What is known at the start of a scan, and the instruction at the end of its path. */
void scan_begin(struct scan *scan);
enum outcome scan_step(struct scan *scan);
/* Only for frameless. Takes the request of scan_code() and gives its results, by a wider search. */
bool search_frame_rule(struct scan *scan, struct path_search *search);
/* As fetch_code(), and as the code was before tracers patched it. */
unsigned int fetch_kernel_code(struct memory *memory, unsigned long ip, const u8 **bytes);
void trap_registers(struct registers *regs, const struct pt_regs *trap);

/* Kernel stacks */

void kernel_walk_init(void);
/* These two store, and return whether a frame is left to store. */
bool kernel_walk_start(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain,
		       struct pt_regs *regs);
bool kernel_walk_store(struct kernel_walk *walk, struct perf_callchain_entry_ctx *chain);
void unwinder_start_at(struct unwinder *unwinder, struct pt_regs *regs);
/* These two return false where the stack ends. @unwinder must be on the current stack. */
bool unwinder_start_here(struct unwinder *unwinder);
bool unwinder_step(struct unwinder *unwinder);
void frame_registers(struct registers *regs, const struct kernel_frame *frame);
/* Makes registers from which the kernel unwinds @frame. */
void frame_as_trap(struct pt_regs *regs, const struct kernel_frame *frame);
/* Whether reading the kernel's @address, without faults, cannot reach a device. */
bool is_ordinary_memory(const void *address);
/* x86-64 only, during the load. Fails, and logs why, if a hook might crash the host. */
int test_ftrace_copies(void);
/* During the load, finds data that kallsyms does not list. */
void find_unlisted_data(void);

/* User stacks */

/* 8 or 4, or 0 for a kind of process that is left to the kernel. */
unsigned int user_word_size(struct pt_regs *regs);
void user_registers(struct registers *regs, struct pt_regs *trap);
enum page_kind user_page_kind(unsigned long address);
/* The same, and for a page of code also its @owner. */
enum page_kind user_page_owner(unsigned long address, struct page_owner *owner);
/* The bytes of the vDSO, if @vma maps it, or NULL. They are the kernel's and never go away. */
const void *vdso_image_of(struct vm_area_struct *vma, size_t *size);
/* Whether the kernel's own walk takes this uprobe for the entry of a function. */
bool stock_walk_sees_entry(const struct arch_uprobe *probe, struct pt_regs *regs);

enum call_kind { NO_CALL, DIRECT_CALL, INDIRECT_CALL, UNREADABLE_CALL };

static inline bool is_call(enum call_kind kind)
{
	return kind == DIRECT_CALL || kind == INDIRECT_CALL;
}

/* What ends at @address. Sets @target for a direct call. */
enum call_kind call_before(struct memory *memory, unsigned long address, unsigned long *target);
/* Whether the call that ends at @address goes to @ip, given the registers @regs at @ip. */
bool call_leads_to(unsigned long address, unsigned long ip, const struct registers *regs,
		   struct memory *memory);
/* What the breakpoint in the @size @bytes hides, if the rest of the instruction tells, or 0. */
u32 guess_hidden_instruction(const u8 *bytes, unsigned int size);
/* The slot that the uretprobe trampoline returns through, for a frame that is running in it. */
bool find_trampoline_slot(struct user_walk *walk, unsigned long *slot);

/* Whether a frame at @ip, with this @sp, stands on a signal's restorer. */
bool is_restorer(struct user_walk *walk, unsigned long ip, unsigned long sp, bool interrupted);
/* The walk's frame does: moves it to the function that the signal has interrupted. */
bool leave_signal_frame(struct user_walk *walk);

/* arm64 only. Whether the code before @ip has changed the frame, and @rule does not show it. */
bool rule_lags_behind(const struct code_page *page, const struct table_rule *rule,
		      unsigned long ip);
/* arm64 only. After each user walk, and before each sample is written out. */
void leaf_caller_note(const struct perf_callchain_entry *chain, bool repaired);
void leaf_caller_keep_single(struct perf_sample_data *sample, const struct perf_event_attr *attr);
/* x86 only. Restores the pending uretprobes' slots in a copy of @size bytes of stack at @from. */
void stack_dump_repair(void *copy, unsigned long from, unsigned long size,
		       struct walk_context *context);
/* x86-64 only. @sampled is the kernel's choice: NULL, the task's live registers, or a copy. */
void user_regs_complete(struct pt_regs *sampled, const struct pt_regs *interrupted,
			struct walk_context *context);

#endif
