// SPDX-License-Identifier: GPL-2.0-only
/* The signal restorers that the current process has registered. */
#include <linux/sched/signal.h>

#include <callchain_fix/user_walk.h>

/* Read without the lock: another thread's sigaction() can only hide a restorer. */
unsigned long registered_restorer(const struct user_frame *frame, unsigned int size,
				  unsigned long *start)
{
	const struct sighand_struct *handlers = rcu_dereference_raw(current->sighand);
	int i;

	for (i = 0; handlers && i < _NSIG; i++) {
		const struct sigaction *action = &handlers->action[i].sa;
		unsigned long flags = READ_ONCE(action->sa_flags);

		*start = (unsigned long)READ_ONCE(action->sa_restorer);
		if (flags & SA_RESTORER && is_in_restorer(frame, *start, size))
			return flags;
	}
	return 0;
}
