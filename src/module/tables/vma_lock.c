// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the mmap lock in a sample, without waiting. An unlock may wake a task, which is safe only
 * where interrupts are on, so that no lock of the scheduler is held. Else an irq_work unlocks.
 */
#include <linux/irq_work.h>
#include <linux/sched/mm.h>

#include <arch/machine.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/vma_lock.h>

/* The irq_work can be traced too, and each of its samples could queue the next. */
#define MAX_DEFERRALS_IN_A_TICK 16
/* Such a chain may be too slow for that limit. Any one refusal ends it. */
#define LONGEST_STREAK 256

struct deferred_unlock {
	struct irq_work work;
	/* NULL, or the process whose lock is still held. */
	struct mm_struct *mm;
	unsigned long tick, failures;
	/* In this tick, and the attempts since the last tick that had none. */
	unsigned int deferrals, streak;
};

static DEFINE_PER_CPU(struct deferred_unlock, deferred_unlocks);

/* While the CPU has the lock already, a further reader is not the last, and wakes nobody. */
static bool may_unlock_here(const struct deferred_unlock *deferred)
{
	return interrupts_are_on() || READ_ONCE(deferred->mm) == current->mm;
}

static bool may_defer(struct deferred_unlock *deferred)
{
	const unsigned long tick = jiffies;

	if (deferred->tick != tick) {
		if (tick - deferred->tick > 1)
			deferred->streak = 0;
		deferred->tick = tick;
		deferred->deferrals = 0;
	}
	return !READ_ONCE(deferred->mm) && deferred->deferrals < MAX_DEFERRALS_IN_A_TICK &&
	       ++deferred->streak % LONGEST_STREAK && !interrupt_repeats_sample() &&
	       !worker_is_stopped();
}

bool try_lock_vmas(void)
{
	struct deferred_unlock *deferred = this_cpu_ptr(&deferred_unlocks);

	/* With PREEMPT_RT even trying takes a spinlock. mmap_read_trylock() has tracepoints. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && (may_unlock_here(deferred) || may_defer(deferred)) &&
	    down_read_trylock(MMAP_LOCK(current->mm)))
		return true;
	WRITE_ONCE(deferred->failures, deferred->failures + 1);
	return false;
}

void unlock_vmas(void)
{
	struct deferred_unlock *deferred = this_cpu_ptr(&deferred_unlocks);
	struct mm_struct *mm = current->mm;

	if (may_unlock_here(deferred)) {
		up_read(MMAP_LOCK(mm));
		return;
	}
	/* After a sample at a context switch, the process can exit on another CPU. */
	mmgrab(mm);
	lock_map_release(&MMAP_LOCK(mm)->dep_map);
	deferred->deferrals++;
	WRITE_ONCE(deferred->mm, mm);
	irq_work_queue(&deferred->work);
}

static void drop_mm(struct work_struct *work)
{
	mmdrop(container_of(work, struct mm_struct, async_put_work));
}

static void unlock_later(struct irq_work *work)
{
	struct mm_struct *mm = xchg(&container_of(work, struct deferred_unlock, work)->mm, NULL);

	up_read_non_owner(MMAP_LOCK(mm));
	if (atomic_add_unless(&mm->mm_count, -1, 1))
		return;
	/* An interrupt may not free an mm. Nobody else has this one, or its work item. */
	INIT_WORK(&mm->async_put_work, drop_mm);
	queue_work(table_workqueue, &mm->async_put_work);
}

unsigned long failed_vma_locks(void)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(deferred_unlocks, cpu).failures);
	return sum;
}

void vma_locks_start(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(deferred_unlocks, cpu).work, unlock_later);
}

void vma_locks_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(deferred_unlocks, cpu).work);
}
