// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tight loop for a run of the JVM's frames. It steps from one return address that the stepper has
 * learnt to the next, as the stepper would. Any other frame is left to the stepper.
 */
#include <arch/user_memory.h>
#include <callchain_fix/hotspot.h>
#include <callchain_fix/kernel_walk.h>
#include <callchain_fix/user_walk.h>

#define WORD sizeof(long)

/* The last frame that was stored, and the unused part of the chain. */
struct java_run {
	unsigned long sp, fp;
	u64 *next, *end;
	bool leaves_records, at_call_stub;
};

/* No function is called. The first round only finds the site of the frame at @ip. */
static __always_inline void follow_sites(const struct runtime_finder *runtimes,
					 struct java_run *run, unsigned long ip)
{
	unsigned long sp = run->sp, fp = run->fp, call, prologue;
	const unsigned long limit = TASK_SIZE_MAX;
	const u64 salt = runtimes->salt, secret = runtimes->secret, *sites = runtimes->java_sites;
	u64 *next = run->next, *const last = run->end, hash;
	const void __user *end;
	union java_site site;
	bool is_first = true;

	user_window_open();
	for (;; is_first = false) {
		hash = hash_site(ip, salt, secret);
		site.word = sites[site_index(hash)];
		if (site.place != place_tag(hash))
			break;
		read_in_window(call, window_end(ip, limit) - WORD, WORD, stop);
		prologue = 0;
		if (site.to_prologue)
			read_in_window(prologue, window_end(prologue_end(site, ip), limit) - WORD,
				       WORD, stop);
		if (site.code != code_tag(call, prologue))
			break;
		if (!is_first) {
			*next++ = ip;
			run->sp = sp;
			run->fp = fp;
			if (next == last)
				break;
		}

		if (site.to_prologue) {
			sp += site.size * METHOD_ALIGNMENT;
			if (sp != fp + 2 * WORD)
				run->leaves_records = true;
			end = window_end(sp, limit);
		} else if (site.size == INTERPRETER_SITE && is_near_record(fp, sp, WORD)) {
			end = window_end(fp + 2 * WORD, limit);
			read_in_window(sp, end - 3 * WORD, WORD, stop);
			if (!is_callers_sp(sp, fp))
				sp = fp + 2 * WORD;
		} else {
			run->at_call_stub = site.size == CALL_STUB_SITE;
			break;
		}
		read_in_window(ip, end - WORD, WORD, stop);
		read_in_window(fp, end - 2 * WORD, WORD, stop);
		ip = user_return_address(ip);
	}
stop:
	user_window_close();
	run->next = next;
}

/* Each run in a thread's first Java code ends there, so this spares the stepper a call. */
static void leave_call_stub(struct user_walk *walk, struct java_run *run)
{
	struct memory *memory = memory_of(&walk->finder);
	unsigned long record[2], ip, target;

	if (!is_near_record(run->fp, run->sp, WORD) || !may_be_stack(run->fp, run->sp) ||
	    !fetch_user_longs(memory, run->fp, record, ARRAY_SIZE(record)))
		return;
	ip = user_return_address(record[1]);
	if (!is_call(call_before(memory, ip, &target)))
		return;
	*run->next++ = ip;
	run->sp = run->fp + sizeof(record);
	run->fp = record[0];
}

bool follow_java_frames(struct user_walk *walk, struct perf_callchain_entry_ctx *chain)
{
	u64 *first = &chain->entry->ip[chain->entry->nr];
	struct unwind_frame *frame = &walk->frame;
	struct rule_finder *finder = &walk->finder;
	struct java_run run = {
		frame_sp(frame), frame_fp(frame), first, first + (chain->max_stack - chain->nr),
		frame_fp(frame) != finder->kernel_fp,
	};

	if (is_full(chain))
		return false;
	if (frame->interrupted || frame->sp_in_doubt || !finder->runtimes.java_sites)
		return true;
	follow_sites(&finder->runtimes, &run, frame->ip);
	if (run.at_call_stub)
		leave_call_stub(walk, &run);
	if (run.next == first)
		return true;

	chain->entry->nr += run.next - first;
	chain->nr += run.next - first;
	if (run.leaves_records) {
		walk->context->repaired |= walk->stepper;
		pass_kernel_records(walk, frame_sp(frame), run.sp, run.fp);
	} else {
		finder->kernel_fp = kernel_follows(0, run.fp) ? run.fp : NO_RECORD;
	}
	return_to_frame(frame, run.next[-1], run.sp, run.fp);
	frame->sp_is_bound = false;
	frame->no_signal = !run.at_call_stub;
	return run.next != run.end;
}
