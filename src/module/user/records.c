// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tight loop for a run of frame records, which the stepper would each take as they are. At any
 * other record it stops, and leaves that one to the stepper. It also stops in code that may have a
 * table.
 */
#include <arch/machine.h>
#include <arch/user_memory.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

/* The frame, and the unused part of the chain. */
struct run {
	unsigned long sp, fp;
	u64 *next, *end;
	/* The run goes on while its frames lie in these. */
	struct address_range code[2];
	bool no_signal;
};

static __always_inline bool leaves_code(const struct run *run, unsigned long ip)
{
	return unlikely(!is_within(run->code[0], ip - 1)) && !is_within(run->code[1], ip - 1);
}

static __always_inline void take_record(struct run *run, unsigned long ip, unsigned long fp,
					unsigned int word_size)
{
	*run->next++ = ip;
	run->sp = run->fp + 2 * word_size;
	run->fp = fp;
}

/* On the kernel's chain, in a 64-bit process that has hit no uprobe. No function is called. */
static __always_inline void follow_plain_records(struct run *run)
{
#ifdef CONFIG_X86_64
	const unsigned long limit = TASK_SIZE_MAX;
	unsigned long ip, fp, above;

	__uaccess_begin();
	while (likely(is_near_record(run->fp, run->sp, sizeof(long)))) {
		const unsigned long __user *record = clamp_to_guard_page(run->fp, limit);

		unsafe_get_user(ip, &record[1], stop);
		if (unlikely(ip - PAGE_SIZE >= limit - PAGE_SIZE))
			break;
		unsafe_get_user(fp, &record[0], stop);
		unsafe_get_user(above, &record[2], stop);
		take_record(run, ip, fp, sizeof(long));
		if (unlikely(may_begin_signal_frame(above)))
			goto signal;
		if (unlikely(run->next == run->end) || leaves_code(run, ip))
			break;
	}
stop:
	run->no_signal = true;
signal:
	user_access_end();
#endif
}

/* Off the kernel's chain, each record needs evidence, until the run meets that chain again. */
static noinline struct run follow_any_records(struct user_walk *walk, struct run run,
					      bool as_kernel)
{
	const unsigned int word = walk->finder.word_size;
	unsigned long fp, ip, target;

	while (is_near_record(run.fp, run.sp, word)) {
		if (!as_kernel && (walk->finder.kernel_fp - run.sp < run.fp + 2 * word - run.sp ||
				   !may_read_record(walk, run.fp, run.sp)))
			break;
		if (!read_user_word(&ip, run.fp + word, word) ||
		    !read_user_word(&fp, run.fp, word))
			break;
		ip = user_return_address(ip);
		if (!is_code_address(ip, word) ||
		    (is_probed(walk) && in_uprobes_page(&walk->uprobes, ip)))
			break;
		if (!as_kernel && !is_call(call_before(memory_of(&walk->finder), ip, &target)))
			break;
		take_record(&run, ip, fp, word);
		run.no_signal = !is_restorer(walk, ip, run.sp, false);
		if (run.next == run.end || !run.no_signal || !kernel_follows(0, fp) ||
		    leaves_code(&run, ip))
			break;
	}
	return run;
}

bool follow_records(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	struct unwind_frame *frame = &walk->frame;
	u64 *first = &chain->entry->ip[chain->entry->nr];
	const bool as_kernel = frame_fp(frame) == walk->finder.kernel_fp;
	const unsigned int word = walk->finder.word_size;
	struct run run = {
		frame_sp(frame), frame_fp(frame), first, first + (chain->max_stack - chain->nr),
		{ { 0, ULONG_MAX } }
	};

	if (is_full(chain))
		return false;
	if (frame->interrupted || run.fp < PAGE_SIZE || on_restorer(walk))
		return true;
	/* After a record, a machine with a link register has no true sp for a table. */
	if (!HAS_LINK_REGISTER && walk->finder.tables.is_on)
		memcpy(run.code, walk->finder.tables.tableless, sizeof(run.code));
	if (IS_ENABLED(CONFIG_X86_64) && as_kernel && word == sizeof(u64) && !is_probed(walk))
		follow_plain_records(&run);
	else
		run = follow_any_records(walk, run, as_kernel);
	if (run.next == first)
		return true;

	chain->entry->nr += run.next - first;
	chain->nr += run.next - first;
	return_to_frame(frame, run.next[-1], run.sp, run.fp);
	frame->no_signal = run.no_signal;
	frame->sp_in_doubt = true;
	if (!as_kernel) {
		walk->context->repaired |= walk->stepper;
		return run.next != run.end;
	}
	walk->finder.kernel_fp = kernel_follows(run.sp - 2 * word, run.fp) ? run.fp : NO_RECORD;
	/* Most chains end with a small number, which the stepper would only refuse. */
	return run.next != run.end &&
	       (!walk->stepper || !run.no_signal || run.fp + PAGE_SIZE >= 2 * PAGE_SIZE ||
		leaves_code(&run, frame->ip));
}
