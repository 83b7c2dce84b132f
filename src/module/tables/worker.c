// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the tables of the queued files, one at a time, in a fifth of one CPU. A queued file is open
 * and keeps its file system busy, so none waits for long.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/wait.h>

#include <callchain_fix/table_store.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/vma_lock.h>

#define TIME_TO_EARN(nanoseconds) (5 * (s64)(nanoseconds))
#define MAX_SAVINGS_NS (250 * NSEC_PER_MSEC)
#define SHORT_RUN_NS TICK_NSEC
#define MAX_QUEUED 1024
#define MAX_QUEUED_FOR_A_USER 256
#define LONGEST_WAIT (10 * HZ)

static void make_tables(struct work_struct *work);
static void drop_old_files(struct work_struct *work);

struct workqueue_struct *table_workqueue;
static DECLARE_WORK(make_work, make_tables);
static DECLARE_DELAYED_WORK(drop_work, drop_old_files);
static DECLARE_WAIT_QUEUE_HEAD(stop_waiters);
/* For the unload, or while the host suspends. */
static bool stopped;
/* When the savings of time are full again. */
static atomic64_t full_at;
/* Of the thread that runs make_work. */
static u64 paid_runtime;

static LIST_HEAD(queue);
/* Also those that have left the queue, until they are closed. */
static unsigned int open_files;

bool worker_is_stopped(void)
{
	return READ_ONCE(stopped);
}

unsigned int queued_files(void)
{
	return READ_ONCE(open_files);
}

bool pay_for_work(u64 nanoseconds)
{
	const s64 now = ktime_get_ns();
	s64 debt = atomic64_read(&full_at);

	/* If the exchange fails, the other worker has just done the same. */
	if (debt < now)
		atomic64_cmpxchg(&full_at, debt, now);
	debt = atomic64_add_return(TIME_TO_EARN(nanoseconds), &full_at) - now -
	       TIME_TO_EARN(MAX_SAVINGS_NS);
	if (debt > 0)
		wait_event_idle_timeout(stop_waiters, READ_ONCE(stopped),
					nsecs_to_jiffies(debt) + 1);
	cond_resched();
	return !READ_ONCE(stopped);
}

bool pay_for_runtime(void)
{
	const u64 runtime = READ_ONCE(current->se.sum_exec_runtime);
	const u64 unpaid = runtime - paid_runtime;

	paid_runtime = runtime;
	return pay_for_work(unpaid);
}

static bool may_queue(kuid_t user)
{
	const struct stored_file *stored;
	unsigned int queued = 0;

	list_for_each_entry(stored, &queue, list)
		queued += uid_eq(stored->user, user);
	return open_files < MAX_QUEUED && queued < MAX_QUEUED_FOR_A_USER;
}

bool others_are_waiting(kuid_t user)
{
	const struct stored_file *stored;
	bool waiting = false;

	mutex_lock(&store_lock);
	list_for_each_entry(stored, &queue, list)
		waiting |= !uid_eq(stored->user, user);
	mutex_unlock(&store_lock);
	return waiting;
}

/* Returns false, and leaves @stored to the caller, if it is not added. */
static bool admit(struct stored_file *stored, bool urgent)
{
	const bool is_read = stored->verdict == TABLE_MADE;

	if (is_stored(&stored->identity) || stopped || (is_read && !may_queue(stored->user)) ||
	    !store_add(stored))
		return false;
	if (!is_read) {
		store_settle(stored, stored->verdict, NULL);
		return true;
	}
	stored->queued_at = jiffies;
	list_add(&stored->list, urgent ? &queue : queue.prev);
	WRITE_ONCE(open_files, open_files + 1);
	queue_work(table_workqueue, &make_work);
	queue_delayed_work(table_workqueue, &drop_work, HZ);
	return true;
}

void queue_file(struct stored_file *stored, bool urgent)
{
	bool admitted;

	mutex_lock(&store_lock);
	admitted = admit(stored, urgent);
	mutex_unlock(&store_lock);
	if (admitted)
		return;
	if (stored->file)
		fput(stored->file);
	kfree(stored);
}

/* Of another user than the last, if there is one, so that nobody's files hold up the others'. */
static struct stored_file *take_next(kuid_t last_user)
{
	struct stored_file *next, *stored;

	mutex_lock(&store_lock);
	next = stopped ? NULL : list_first_entry_or_null(&queue, struct stored_file, list);
	list_for_each_entry(stored, &queue, list) {
		if (next && !uid_eq(stored->user, last_user)) {
			next = stored;
			break;
		}
	}
	if (next)
		list_del_init(&next->list);
	mutex_unlock(&store_lock);
	return next;
}

/* With VERDICT_COUNT the file is forgotten, and the next sample that meets it asks again. */
static void finish(struct stored_file *stored, enum table_verdict verdict,
		   struct unwind_table *table)
{
	/* fput() would keep the file system busy for another tick. */
	if (stored->file)
		__fput_sync(stored->file);
	mutex_lock(&store_lock);
	stored->file = NULL;
	if (verdict == VERDICT_COUNT)
		store_remove(stored);
	else
		store_settle(stored, verdict, table);
	WRITE_ONCE(open_files, open_files - 1);
	mutex_unlock(&store_lock);
}

static bool is_unchanged(const struct stored_file *stored)
{
	struct file_identity now;

	if (!stored->file)
		return true;
	now = identity_of(stored->file->f_mapping);
	return same_identity(&now, &stored->identity);
}

/* Whether any write from now on will change the ctime. A write sets that first, under the lock. */
static bool is_at_rest(struct inode *inode)
{
	const struct timespec64 ctime = inode_get_ctime(inode), now = current_time(inode);

	return !timespec64_equal(&ctime, &now) && !inode_is_locked(inode);
}

static bool comes_to_rest(struct file *file)
{
	if (!file || is_at_rest(file_inode(file)))
		return true;
	schedule_timeout_idle(2);
	return is_at_rest(file_inode(file));
}

static void make_one(struct stored_file *stored)
{
	enum table_verdict verdict = VERDICT_COUNT;
	struct unwind_table *table = NULL;

	if (comes_to_rest(stored->file) && is_unchanged(stored))
		verdict = read_table(stored, &table);
	if (!is_unchanged(stored) || READ_ONCE(stopped)) {
		kvfree(table);
		table = NULL;
		verdict = VERDICT_COUNT;
	}
	finish(stored, verdict, table);
}

static void make_tables(struct work_struct *work)
{
	kuid_t user = INVALID_UID;
	struct stored_file *stored;

	/* The scheduler counts only at a tick or a switch, which a short run does not see. */
	paid_runtime = READ_ONCE(current->se.sum_exec_runtime) - SHORT_RUN_NS;
	while ((stored = take_next(user))) {
		user = stored->user;
		make_one(stored);
		pay_for_runtime();
	}
}

static void drop_old_files(struct work_struct *work)
{
	struct stored_file *stored, *next;
	LIST_HEAD(old);

	mutex_lock(&store_lock);
	list_for_each_entry_safe(stored, next, &queue, list)
		if (stopped || time_after(jiffies, stored->queued_at + LONGEST_WAIT))
			list_move(&stored->list, &old);
	if (!list_empty(&queue))
		queue_delayed_work(table_workqueue, &drop_work, HZ);
	mutex_unlock(&store_lock);

	list_for_each_entry_safe(stored, next, &old, list) {
		list_del_init(&stored->list);
		finish(stored, VERDICT_COUNT, NULL);
	}
}

static void set_stopped(bool stop)
{
	mutex_lock(&store_lock);
	WRITE_ONCE(stopped, stop);
	mutex_unlock(&store_lock);
	wake_up_all(&stop_waiters);
}

static void drop_all_files(void)
{
	mod_delayed_work(table_workqueue, &drop_work, 0);
	flush_delayed_work(&drop_work);
	flush_work(&make_work);
}

/*
 * A file's last close may write to its disk. The workqueue is not freezable: Xen's migration calls
 * no notifier, and its freezer would wait for a throttled worker until it gave up.
 */
static int follow_suspend(struct notifier_block *block, unsigned long event, void *unused)
{
	const bool begins = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			    event == PM_RESTORE_PREPARE;

	set_stopped(begins);
	if (begins)
		drop_all_files();
	return NOTIFY_OK;
}

static struct notifier_block suspend_notifier = { .notifier_call = follow_suspend };

int tables_start(void)
{
	struct workqueue_struct *workqueue;

	if (table_workqueue)
		return 0;
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!workqueue)
		return -ENOMEM;
	if (store_start()) {
		destroy_workqueue(workqueue);
		return -ENOMEM;
	}
	table_workqueue = workqueue;
	requests_start();
	vma_locks_start();
	register_pm_notifier(&suspend_notifier);
	return 0;
}

void tables_exit(void)
{
	if (!table_workqueue)
		return;
	unregister_pm_notifier(&suspend_notifier);
	set_stopped(true);
	vma_locks_exit();
	requests_exit();
	drop_all_files();
	destroy_workqueue(table_workqueue);
	store_exit();
}
