/* SPDX-License-Identifier: GPL-2.0-only */
/* The inline part of callchain_fix/machine.h for arm64. */
#ifndef CALLCHAIN_FIX_ARM64_MACHINE_H
#define CALLCHAIN_FIX_ARM64_MACHINE_H

#include <linux/uaccess.h>

/* What the kernel's walks ask of a frame record: 16 in older kernels, later 8. */
extern unsigned int record_alignment;

bool in_guest(struct pt_regs *regs);

/* The kernel's own image lies among the modules and the generated code. */
static inline bool in_module_space(unsigned long address)
{
	return !between_symbols(SYMBOL_TEXT_START, SYMBOL_TEXT_END, address);
}

/* The usual accessors check the buffer, which for an interrupt's stack can take a lock. */
static inline bool read_user(void *to, unsigned long from, size_t size)
{
	const void __user *pointer = (const void __user *)from;
	bool read;

	if (!access_ok(pointer, size))
		return false;
	pagefault_disable();
	read = !raw_copy_from_user(to, pointer, size);
	pagefault_enable();
	return read;
}

static inline unsigned long user_return_address(unsigned long word)
{
	return ptrauth_strip_user_insn_pac(word);
}

static inline bool stock_follows_record(unsigned long fp)
{
	return fp && IS_ALIGNED(fp, record_alignment);
}

static inline unsigned long next_user_record(unsigned long record, unsigned long saved_fp)
{
	return saved_fp > record ? saved_fp : 0;
}

static inline bool may_begin_signal_frame(unsigned long first_word, unsigned int word_size)
{
	return true;
}

/*
 * A uretprobe's record has the sp that its function was entered with. That lies above the slot, and
 * not above the caller's frame record.
 */
static inline unsigned long pending_return(struct return_slots *returns, unsigned long slot,
					   unsigned long fp)
{
	unsigned long entry_sp = slot + sizeof(long);
	unsigned long address = return_slots_next(returns, &entry_sp);

	return fp <= slot || entry_sp <= fp ? address : 0;
}

#endif
