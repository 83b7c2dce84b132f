// SPDX-License-Identifier: GPL-2.0-only
/* What each fixup needs of an arm64 kernel. */
#include <callchain_fix/compat.h>
#include <callchain_fix/needs.h>

/* The kernel's user walk tells whether a guest is running, its other how records are aligned. */
#define WALK (NEEDS(CALLCHAIN_USER) | NEEDS(CALLCHAIN_KERNEL) | NEEDS(EVENT_OUTPUT))
#define KERNEL_WALK (WALK | NEEDS(KERNEL_TEXT) | NEEDS(TEXT_START) | NEEDS(TEXT_END) | \
		     NEEDS(ENTRY_START) | NEEDS(ENTRY_END) | NEEDS(GET_KPROBE) | \
		     NEEDS(EXTENT) | NEEDS(KRETPROBE_TRAMPOLINE))
#define SCAN (KERNEL_WALK | NEEDS(FTRACE_CALLER) | NEEDS(FTRACE_TAIL) | NEEDS(IS_MODULE_TEXT))

const struct fixup_needs fixup_needs[FIXUP_COUNT] = {
	[FIXUP_KERNEL_IP] = { .not_needed = "this kernel always stores the sampled address" },
	[FIXUP_DUPLICATE_TOP] = { KERNEL_WALK },
	[FIXUP_JIT_FRAMES] = { SCAN | NEEDS(BPF_KSYM_FIND), ONLY_WITH(BPF_JIT) },
	[FIXUP_URETPROBE] = { WALK, ONLY_WITH(UPROBES) },
	[FIXUP_KRETPROBE] = { KERNEL_WALK | KRETPROBE_SYMBOLS },
	[FIXUP_PROBE_FRAMES] = { SCAN },
	[FIXUP_FEXIT_REPEAT] = { KERNEL_WALK | NEEDS(BPF_KSYM_FIND), ONLY_WITH(BPF_JIT) },
	[FIXUP_SYSCALL_STACK] = { KERNEL_WALK | NEEDS(SYSCALL_ENTER) | NEEDS(SYSCALL_EXIT),
		ONLY_WITH(FTRACE_SYSCALLS) },
	[FIXUP_KERNEL_CALLER] = { SCAN },
	[FIXUP_USER_REGS] = { .not_needed = ALL_REGS_SAMPLED },
	[FIXUP_USER_CALLER] = { WALK },
	[FIXUP_SIGNAL_FRAMES] = { WALK },
	[FIXUP_UPROBE_STEP] = { WALK, ONLY_WITH(UPROBES) },
	[FIXUP_STACK_DUMP] = { ONLY_WITH(UPROBES),
		.unsupported = "perf copies the stack in code that cannot be traced" },
	[FIXUP_FAST_UNWIND] = { .unsupported = "its direct reads are written for x86" },
	[FIXUP_FRAMELESS] = { .unsupported = ONLY_X86_64 },
};
