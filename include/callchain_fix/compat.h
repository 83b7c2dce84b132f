/* SPDX-License-Identifier: GPL-2.0-only */
/* All that differs between kernels, as the compile probes in scripts/probes/ found it. */
#ifndef CALLCHAIN_FIX_COMPAT_H
#define CALLCHAIN_FIX_COMPAT_H

#include <linux/blkdev.h>
#include <linux/bpf.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include "probes.h"

#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_KPROBES)
#error "callchain_fix needs CONFIG_PERF_EVENTS and CONFIG_KPROBES"
#endif
#if !defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS) && !defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
#error "callchain_fix needs CONFIG_DYNAMIC_FTRACE_WITH_REGS or CONFIG_DYNAMIC_FTRACE_WITH_ARGS"
#endif

#ifdef CONFIG_X86
#if !defined(CONFIG_UNWINDER_ORC) && !defined(CONFIG_UNWINDER_FRAME_POINTER)
#error "callchain_fix needs CONFIG_UNWINDER_ORC or CONFIG_UNWINDER_FRAME_POINTER"
#endif
#if !defined(CONFIG_HAVE_STATIC_CALL) && defined(CONFIG_X86_KERNEL_IBT)
#error "with CONFIG_X86_KERNEL_IBT, callchain_fix needs static calls"
#endif
#include <asm/text-patching.h>
#include <asm/tlbflush.h>

/* 5.4 and RHEL 8 name only some of these. */
#ifndef JMP32_INSN_OPCODE
#define JMP32_INSN_OPCODE 0xe9
#define JMP32_INSN_SIZE 5
#endif
#ifndef CALL_INSN_OPCODE
#define CALL_INSN_OPCODE 0xe8
#endif
#ifndef INT3_INSN_OPCODE
#define INT3_INSN_OPCODE 0xcc
#endif
#ifndef RET_INSN_OPCODE
#define RET_INSN_OPCODE 0xc3
#endif
#endif

/* A kernel without static calls has no IBT either, so there a call goes through a pointer. */
#ifdef HAVE_STATIC_CALL_HEADER
#include <linux/static_call.h>
#else
struct static_call_key {
	void *func;
};

#define STATIC_CALL_KEY(name) static_call_key_##name
#define STATIC_CALL_TRAMP_ADDR(name) NULL
#define DECLARE_STATIC_CALL(name, model)			\
	extern struct static_call_key STATIC_CALL_KEY(name);	\
	extern typeof(model) static_call_type_##name
#define DEFINE_STATIC_CALL_NULL(name, model)			\
	DECLARE_STATIC_CALL(name, model);			\
	struct static_call_key STATIC_CALL_KEY(name) __ro_after_init
#define DEFINE_STATIC_CALL(name, model)				\
	DECLARE_STATIC_CALL(name, model);			\
	struct static_call_key STATIC_CALL_KEY(name) __ro_after_init = { model }
#define static_call(name) ((typeof(&static_call_type_##name))STATIC_CALL_KEY(name).func)
#define __static_call_update(key, trampoline, target) ((key)->func = (target))
#define static_call_update(name, target) __static_call_update(&STATIC_CALL_KEY(name), NULL, target)
#endif

/* 5.4 would print an error pointer as an address. */
#ifdef HAVE_ERRNAME
#define ERROR_FORMAT "(%pe)"
#define ERROR_VALUE(err) ERR_PTR(err)
#else
#define ERROR_FORMAT "(%d)"
#define ERROR_VALUE(err) ((int)(err))
#endif

#ifndef HAVE_KERNEL_NOFAULT
#undef copy_from_kernel_nofault
/* probe_kernel_read() would also read a user's address, and warns about one that is neither's. */
static inline long copy_from_kernel_nofault(void *to, const void *from, size_t size)
{
	const unsigned long address = (unsigned long)from;

	if (address < PAGE_OFFSET || address >= MODULES_END)
		return -ERANGE;
	return probe_kernel_read(to, from, size);
}
#endif

#ifndef PF_IO_WORKER
#define PF_IO_WORKER 0
#endif

#ifdef HAVE_MMAP_SEM
#define MMAP_LOCK(mm) (&(mm)->mmap_sem)
#else
#define MMAP_LOCK(mm) (&(mm)->mmap_lock)
#endif

#ifdef HAVE_INLINE_UACCESS_OKAY
#define UACCESS_OKAY() nmi_uaccess_okay()
#define UACCESS_SYMBOLS 0
#else
#define UACCESS_OKAY() static_call(call_uaccess_okay)()
#define UACCESS_SYMBOLS BIT_ULL(SYMBOL_UACCESS_OKAY)
#endif

/* 5.4 has neither trampolines nor a dispatcher, and tells only if an address is a program's. */
#ifdef HAVE_BPF_KSYM
#define BPF_LOOKUP_FUNCTION "bpf_ksym_find"
#define WITHOUT_BPF_TRAMPOLINES NULL
#else
#define BPF_LOOKUP_FUNCTION "is_bpf_text_address"
#define WITHOUT_BPF_TRAMPOLINES "this kernel has no fexit"
struct bpf_ksym {
	unsigned long start, end;
	const char *name;
	bool prog;
};
#endif

#ifdef HAVE_REGS_USER_COPY
#define REGS_USER_PARAMETERS struct perf_regs *sampled, struct pt_regs *regs, struct pt_regs *copy
#define REGS_USER_ARGUMENTS (sampled, regs, copy)
#else
#define REGS_USER_PARAMETERS struct perf_regs *sampled, struct pt_regs *regs
#define REGS_USER_ARGUMENTS (sampled, regs)
#endif

#if defined(HAVE_DEFER_CALLCHAIN) && defined(CONFIG_UNWIND_USER)
#define KERNEL_DEFERS_STACKS true
#define ask_to_defer(attr) ((attr)->defer_callchain = 1)
#else
#define KERNEL_DEFERS_STACKS false
#define ask_to_defer(attr) ((void)(attr))
#endif

#ifdef CONFIG_ARM64
#ifndef CONFIG_VMAP_STACK
#error "callchain_fix needs CONFIG_VMAP_STACK"
#endif
/* Here a static call is a call by pointer, and a wrapped function is entered behind its start. */
#if defined(CONFIG_ARM64_BTI_KERNEL) || defined(CONFIG_CFI_CLANG) || defined(CONFIG_CFI)
#error "callchain_fix cannot run with CONFIG_ARM64_BTI_KERNEL or CONFIG_CFI"
#endif

/* 5.10 keeps a frame pointer in the graph tracer's records, but matches them by order. */
#if defined(CONFIG_FUNCTION_GRAPH_TRACER) && !defined(HAVE_GRAPH_RECORD_SLOT)
#define GRAPH_HOOKS_BY_ORDER
#endif

#ifndef TASK_SIZE_MAX
#define TASK_SIZE_MAX TASK_SIZE_64
#endif

#include <asm/pointer_auth.h>
#ifndef ptrauth_strip_user_insn_pac
#define ptrauth_strip_user_insn_pac ptrauth_strip_insn_pac
#define ptrauth_strip_kernel_insn_pac ptrauth_strip_insn_pac
#endif

/* Whether @record, the one in @regs, was made by a trap. Newer kernels mark it. */
static inline bool is_trap_record(const struct pt_regs *regs, const unsigned long *record)
{
#ifdef FRAME_META_TYPE_PT_REGS
	return !record[0] && !record[1] && regs->stackframe.type == FRAME_META_TYPE_PT_REGS;
#else
	return record[0] == regs->regs[29] && record[1] == regs->pc &&
	       regs->sp == (unsigned long)(regs + 1);
#endif
}
#endif

/* Early 5.10 and 5.15 give an NMI one page, of which perf and BPF alone can take nearly all. */
#if defined(CONFIG_X86_64) && defined(EXCEPTION_STACK_ORDER)
#define NMI_STACK_IS_SMALL (EXCEPTION_STACK_ORDER <= KASAN_STACK_ORDER)
#else
#define NMI_STACK_IS_SMALL false
#endif

/* With a signature that is none of these, get_perf_callchain() is left unwrapped. */
#if defined(HAVE_CALLCHAIN_INIT_NR)
#define CALLCHAIN_PARAMETERS struct pt_regs *regs, u32 init_nr, bool kernel, bool user, \
	u32 max_stack, bool crosstask, bool add_mark
#define CALLCHAIN_ARGUMENTS (regs, init_nr, kernel, user, max_stack, crosstask, add_mark)
#elif defined(HAVE_CALLCHAIN_SIX_ARGUMENTS)
#define CALLCHAIN_PARAMETERS struct pt_regs *regs, bool kernel, bool user, \
	u32 max_stack, bool crosstask, bool add_mark
#define CALLCHAIN_ARGUMENTS (regs, kernel, user, max_stack, crosstask, add_mark)
#elif defined(HAVE_CALLCHAIN_DEFER_COOKIE)
#define CALLCHAIN_PARAMETERS struct pt_regs *regs, bool kernel, bool user, \
	u32 max_stack, bool crosstask, bool add_mark, u64 defer_cookie
#define CALLCHAIN_ARGUMENTS (regs, kernel, user, max_stack, crosstask, add_mark, defer_cookie)
#endif

/* The function that takes only the registers and tells whether a KVM guest is running. */
#ifdef HAVE_MISC_FLAGS_OF_REGS
#define GUEST_FLAGS_FUNCTION "perf_misc_flags"
#else
#define GUEST_FLAGS_FUNCTION "perf_arch_guest_misc_flags"
#endif

/* The redirect needs no recursion guard, which was the default until ftrace_regs came. */
#ifdef HAVE_FTRACE_REGS
#define REDIRECT_RECURSION_FLAG 0
#else
#define REDIRECT_RECURSION_FLAG FTRACE_OPS_FL_RECURSION_SAFE
#define ftrace_regs pt_regs
#endif

/* On 5.4 nothing keeps kernel.ftrace_enabled=0 from switching a hook off. */
#ifdef HAVE_PERMANENT_FTRACE_OPS
#define REDIRECT_PERMANENT_FLAG FTRACE_OPS_FL_PERMANENT
#else
#define REDIRECT_PERMANENT_FLAG 0
#endif

#ifdef CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS
#define REDIRECT_REGS_FLAG 0
#else
#define REDIRECT_REGS_FLAG FTRACE_OPS_FL_SAVE_REGS
#endif

static __always_inline void redirect_to(struct ftrace_regs *regs, unsigned long ip)
{
#if defined(HAVE_FTRACE_REGS) && !defined(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS)
	/* Here some kernels define the setter as nothing. */
	instruction_pointer_set(ftrace_get_regs(regs), ip);
#elif defined(HAVE_FTRACE_REGS_SET_IP)
	ftrace_regs_set_instruction_pointer(regs, ip);
#elif defined(HAVE_FTRACE_REGS)
	ftrace_instruction_pointer_set(regs, ip);
#else
	instruction_pointer_set(regs, ip);
#endif
}

/* Older kernels walk by the width of the program, though it may run code of the other. */
static inline bool stock_walks_other_width(struct pt_regs *regs)
{
#if defined(TIF_IA32) && defined(CONFIG_X86_64)
	return test_thread_flag(TIF_IA32) ? user_64bit_mode(regs) : !user_64bit_mode(regs);
#else
	return false;
#endif
}

/* A task's pending kretprobes: first in a hash table, then in a list, then among its rethooks. */
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
#define return_record rethook_node
#define RETURN_RECORDS(task) ((task)->rethooks)
#define RECORD_SLOT(record) ((record)->frame)
#else
#define return_record kretprobe_instance
#define RETURN_RECORDS(task) ((task)->kretprobe_instances)
#define RECORD_SLOT(record) ((unsigned long)(record)->fp)
#endif

#ifdef HAVE_KRETPROBE_TABLE
#define KRETPROBE_SYMBOLS BIT_ULL(SYMBOL_KRETPROBE_TABLE)
#else
#define KRETPROBE_SYMBOLS 0
#endif

/* From 5.16 on, arm64's unwinder passes kretprobes, whose records then hold x29 and not sp. */
#if defined(HAVE_STACKFRAME) && !defined(HAVE_STACKFRAME_KR_CUR)
#define KERNEL_PASSES_KRETPROBES false
#else
#define KERNEL_PASSES_KRETPROBES true
#endif

/* The probe whose handlers are running, on kernels whose own walk looks at it. */
#ifdef HAVE_UTASK_AUPROBE
#define KERNEL_NAMES_UPROBE true
#define UTASK_AUPROBE(utask) ((utask)->auprobe)
#else
#define KERNEL_NAMES_UPROBE false
#define UTASK_AUPROBE(utask) NULL
#endif

#ifdef HAVE_READ_FOLIO
#define PAGE_READER(mapping) ((mapping)->a_ops->read_folio)
#define HEAD_INDEX(head) (((const struct folio *)(head))->index)
#else
#define PAGE_READER(mapping) ((mapping)->a_ops->readpage)
#define HEAD_INDEX(head) ((head)->index)
#endif

#ifndef HAVE_INVALIDATE_LOCK
#define filemap_invalidate_lock_shared(mapping) ((void)(mapping))
#define filemap_invalidate_unlock_shared(mapping) ((void)(mapping))
#endif

#ifndef HAVE_INODE_GET_CTIME
#define inode_get_ctime(inode) ((inode)->i_ctime)
#endif

/* Changes when a device gets another medium, as a loop device does another image. */
static inline u32 medium_of(const struct super_block *sb)
{
#ifdef HAVE_DISKSEQ
	const struct block_device *device = READ_ONCE(sb->s_bdev);

	return device ? device->bd_disk->diskseq : 0;
#else
	return 0;
#endif
}

/*
 * The VMA that holds @address, or NULL, for a sample that has the mmap lock. Before 6.1 find_vma()
 * uses a cache of the task, which the sample may have interrupted while that holds freed VMAs.
 */
static inline struct vm_area_struct *sampled_vma(struct mm_struct *mm, unsigned long address)
{
#ifdef HAVE_VMA_RBTREE
	struct rb_node *node = mm->mm_rb.rb_node;

	while (node) {
		struct vm_area_struct *vma = rb_entry(node, struct vm_area_struct, vm_rb);

		if (address >= vma->vm_start && address < vma->vm_end)
			return vma;
		node = address < vma->vm_start ? node->rb_left : node->rb_right;
	}
	return NULL;
#else
	return vma_lookup(mm, address);
#endif
}

#ifdef HAVE_CONST_BIN_ATTRIBUTE
#define BIN_ATTRIBUTE const struct bin_attribute
#else
#define BIN_ATTRIBUTE struct bin_attribute
#endif

/* Returns the registered shrinker, which is @model or a copy of it, or NULL. */
static inline struct shrinker *start_shrinker(struct shrinker *model)
{
#if defined(HAVE_SHRINKER_ALLOC)
	struct shrinker *shrinker = shrinker_alloc(0, KBUILD_MODNAME);

	if (shrinker) {
		shrinker->count_objects = model->count_objects;
		shrinker->scan_objects = model->scan_objects;
		shrinker->seeks = model->seeks;
		shrinker_register(shrinker);
	}
	return shrinker;
#elif defined(HAVE_SHRINKER_NAME)
	return register_shrinker(model, KBUILD_MODNAME) ? NULL : model;
#else
	return register_shrinker(model) ? NULL : model;
#endif
}

#ifndef HAVE_SHRINKER_ALLOC
#define shrinker_free unregister_shrinker
#endif

#endif
