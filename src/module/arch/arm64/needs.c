// SPDX-License-Identifier: GPL-2.0-only
/* What each fixup needs of an arm64 kernel. */
#include <callchain_fix/compat.h>
#include <callchain_fix/needs.h>

/* The kernel's user walk tells whether a guest is running, its other how records are aligned. */
#define WALK (NEEDS(CALLCHAIN_USER) | NEEDS(CALLCHAIN_KERNEL) | NEEDS(EVENT_OUTPUT))
#define KERNEL_WALK (WALK | NEEDS(KERNEL_TEXT) | NEEDS(TEXT_START) | NEEDS(TEXT_END) | \
		     NEEDS(ENTRY_START) | NEEDS(ENTRY_END) | NEEDS(GET_KPROBE) | \
		     NEEDS(EXTENT) | NEEDS(KRETPROBE_TRAMPOLINE))
#define SCAN (NEEDS(FTRACE_CALLER) | NEEDS(FTRACE_TAIL) | NEEDS(MODULE_OF_TEXT))

const u64 hook_needs[HOOK_COUNT + 1] = {
	[HOOK_GET_CALLCHAIN] = KERNEL_WALK,
	[HOOK_KERNEL_WALK] = KERNEL_WALK,
	[HOOK_USER_WALK] = WALK,
	[HOOK_SAVE_USER_STACK] = WALK,
	[HOOK_DEFER_STACK] = WALK,
};

const struct fixup_needs fixup_needs[FIXUP_COUNT] = {
	[FIXUP_KERNEL_IP] = { .not_needed = "this kernel always stores the sampled address" },
	[FIXUP_JIT_FRAMES] = { SCAN | NEEDS(BPF_LOOKUP), ONLY_WITH(BPF_JIT) },
	[FIXUP_URETPROBE] = { ONLY_WITH(UPROBES) },
	[FIXUP_KRETPROBE] = { KRETPROBE_SYMBOLS },
	[FIXUP_PROBE_FRAMES] = { SCAN },
	[FIXUP_FEXIT_REPEAT] = { NEEDS(BPF_LOOKUP), ONLY_WITH(BPF_JIT) },
	[FIXUP_SYSCALL_STACK] = { NEEDS(SYSCALL_ENTER) | NEEDS(SYSCALL_EXIT),
		ONLY_WITH(FTRACE_SYSCALLS) },
	[FIXUP_KERNEL_CALLER] = { SCAN },
	[FIXUP_USER_REGS] = { .not_needed = ALL_REGS_SAMPLED },
	[FIXUP_UPROBE_STEP] = { ONLY_WITH(UPROBES) },
	[FIXUP_STACK_DUMP] = { ONLY_WITH(UPROBES),
		.unsupported = "perf copies the stack in code that cannot be traced" },
	[FIXUP_FAST_UNWIND] = { .unsupported = "its direct reads are written for x86" },
	[FIXUP_FRAMELESS] = { .unsupported = ONLY_X86_64 },
	[FIXUP_UNWIND_TABLES] = { NEEDS(MMPUT_ASYNC) },
	[FIXUP_USERSTACKTRACE] = { ONLY_WITH(USER_STACKTRACE_SUPPORT) },
	[FIXUP_DEFERRED_USER] = { .not_needed = KERNEL_DEFERS_STACKS ? NULL : NEVER_DEFERS },
};
