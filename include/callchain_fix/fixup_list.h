/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one list of fixups. Whoever includes it defines
 * FIXUP(id, parameter, default, hook, whether this architecture has it, description).
 * The default is on, or user_caller for a fixup that follows that parameter until it is set itself.
 * A walk runs while any fixup of its hook is active.
 */
FIXUP(KERNEL_IP, kernel_ip, on, KERNEL_WALK, true,
	"Start a kernel stack with the sampled address")
FIXUP(DUPLICATE_TOP, duplicate_top, on, KERNEL_WALK, true,
	"Keep the top kernel frame from doubling")
FIXUP(JIT_FRAMES, jit_frames, on, KERNEL_WALK, true,
	"Walk through BPF JIT code at every instruction")
FIXUP(URETPROBE, uretprobe, on, USER_WALK, true,
	"Restore the callers that uretprobes hide")
FIXUP(KRETPROBE, kretprobe, on, KERNEL_WALK, true,
	"Restore the callers that kernel return hooks hide")
FIXUP(PROBE_FRAMES, probe_frames, on, KERNEL_WALK, true,
	"Walk through thunks, kprobe and ftrace code")
FIXUP(FEXIT_REPEAT, fexit_repeat, on, KERNEL_WALK, true,
	"Show a function under fexit exactly once")
FIXUP(SYSCALL_STACK, syscall_stack, on, GET_CALLCHAIN, true,
	"Give BPF a kernel stack at syscalls:*")
FIXUP(KERNEL_CALLER, kernel_caller, on, KERNEL_WALK, true,
	"Keep the caller of a frameless function")
FIXUP(USER_REGS, user_regs, on, USER_REGS, true,
	"Sample the user's callee-saved registers in NMI")
FIXUP(USER_CALLER, user_caller, on, USER_WALK, true,
	"Find the callers of frameless user functions")
FIXUP(SIGNAL_FRAMES, signal_frames, on, USER_WALK, true,
	"Show the function that a signal interrupted")
FIXUP(UPROBE_STEP, uprobe_step, on, USER_WALK, true,
	"Name the program's address in the uprobes page")
FIXUP(STACK_DUMP, stack_dump, on, COPY_FROM_USER, IS_ENABLED(CONFIG_X86),
	"Undo uretprobes in perf's copy of a user stack")
FIXUP(FAST_UNWIND, fast_unwind, on, NONE, IS_ENABLED(CONFIG_X86),
	"Take the same stacks in fewer instructions")
FIXUP(FRAMELESS, frameless, user_caller, USER_WALK, IS_ENABLED(CONFIG_X86_64),
	"Scan user code that has neither frame pointers nor a table")
FIXUP(UNWIND_TABLES, unwind_tables, user_caller, USER_WALK, true,
	"Walk user code by its file's own unwind data")
FIXUP(USERSTACKTRACE, userstacktrace, on, SAVE_USER_STACK, true,
	"Give tracefs the same user stacks as perf")
FIXUP(DEFERRED_USER, deferred_user, on, DEFER_STACK, true,
	"Take at once the user stacks that perf would defer")
