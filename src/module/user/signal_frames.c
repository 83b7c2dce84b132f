// SPDX-License-Identifier: GPL-2.0-only
/*
 * signal_frames: a handler returns to a restorer, and above that the kernel has saved the registers
 * of the function that the signal interrupted. A restorer is the vDSO's, or an address that the
 * process has registered as one; its code may not be in memory.
 */
#include <linux/sched/signal.h>

#include <callchain_fix/user_walk.h>

#define ACTIONS_WORK 8
#define SIGNAL_FRAME_WORK 4

/* Read without the lock: another thread's sigaction() can only hide a restorer. */
static unsigned long restorer_of(const struct sighand_struct *handlers, int index)
{
	return (unsigned long)READ_ONCE(handlers->action[index].sa.sa_restorer);
}

static void find_restorer_range(struct user_walk *walk, const struct sighand_struct *handlers)
{
	unsigned long first = ULONG_MAX, last = 1;
	int i;

	for (i = 0; i < _NSIG; i++) {
		unsigned long start = restorer_of(handlers, i);

		if (unlikely(start)) {
			first = min(first, start);
			last = max(last, start);
		}
	}
	walk->first_restorer = first;
	walk->last_restorer = last;
}

unsigned long registered_restorer(struct user_walk *walk, unsigned long ip, unsigned int size,
				  unsigned long *start)
{
	const struct sighand_struct *handlers = rcu_dereference_raw(current->sighand);
	int i;

	if (!handlers)
		return 0;
	if (!walk->last_restorer)
		find_restorer_range(walk, handlers);
	if (ip < walk->first_restorer || ip - size > walk->last_restorer ||
	    !may_work(&walk->finder, ACTIONS_WORK))
		return 0;

	for (i = 0; i < _NSIG; i++) {
		unsigned long flags;

		*start = restorer_of(handlers, i);
		if (!*start || ip - *start > size)
			continue;
		flags = READ_ONCE(handlers->action[i].sa.sa_flags);
		if (flags & SA_RESTORER)
			return flags;
	}
	return 0;
}

bool signal_frames_step(struct user_walk *walk)
{
	struct unwind_frame *frame = &walk->frame;

	if (!may_work(&walk->finder, SIGNAL_FRAME_WORK) || !leave_signal_frame(walk)) {
		fixup_gave_up(walk->context, FIXUP_SIGNAL_FRAMES);
		frame->no_signal = true;
		return false;
	}
	frame->interrupted = true;
	frame->may_not_return = false;
	frame->sp_is_bound = false;
	frame->sp_in_doubt = false;
	walk->finder.hidden_instruction = 0;
	start_scanning(walk);
	fixup_repaired(walk->context, FIXUP_SIGNAL_FRAMES);
	return true;
}
