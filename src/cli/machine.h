/* SPDX-License-Identifier: GPL-2.0-only */
/* What the cases need to know about the architecture that the command is built for. */
#ifndef MACHINE_H
#define MACHINE_H

/* A case's entry goes in one of these, if not every architecture has it. */
#define WITH(...) __VA_ARGS__,
#define WITHOUT(...)

#ifdef __aarch64__
#define IS_ARM64 true
#define ON_X86 WITHOUT
#define ON_ARM64 WITH
#define INSTRUCTION_ALIGNMENT 4
#define BREAKPOINT_LENGTH 4
/* How far past its place a kprobe's handler sees the program counter. */
#define KPROBE_TRAP_SIZE 0
#define SYSCALL_ENTRY "el0"
#else
#define IS_ARM64 false
#define ON_X86 WITH
#define ON_ARM64 WITHOUT
#define INSTRUCTION_ALIGNMENT 1
#define BREAKPOINT_LENGTH sizeof(long)
#define KPROBE_TRAP_SIZE 1
#define SYSCALL_ENTRY (sizeof(long) == 8 ? "entry_SYSCALL_64" : "entry_SYSENTER_32")
#endif

#ifdef __LP64__
#define ON_64_BITS WITH
#else
#define ON_64_BITS WITHOUT
#endif

#ifdef __x86_64__
#define ON_X86_64 WITH
#else
#define ON_X86_64 WITHOUT
#endif

#endif
