// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the tables and the refusals within table_memory, and gives them up under memory pressure.
 * Samples find them under RCU.
 */
#include <linux/list_sort.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include <callchain_fix/table_store.h>

#define MAX_TABLE_MEMORY (IS_ENABLED(CONFIG_64BIT) ? 65536 : 1024)
/* Each file counts as at least this much, which bounds their number and so the time to sort. */
#define MIN_BYTES SZ_2K
/* A user who holds this part of table_memory displaces nobody else. */
#define USER_SHARE 4
#define RETRY_DELAY (60 * HZ)

struct hlist_head stored_files[1 << STORE_HASH_BITS];
u64 store_hash_key __read_mostly;
atomic64_t store_changes;
DEFINE_MUTEX(store_lock);
struct store_counts store_counts;

static unsigned int table_memory = 64;
/* All but the pending ones. */
static LIST_HEAD(evictable);
/* Those that have not been used since this time are in order, the oldest first. */
static unsigned long sorted_at;
static struct shrinker *shrinker;

size_t store_capacity(void)
{
	return (size_t)READ_ONCE(table_memory) * SZ_1M;
}

bool is_stored(const struct file_identity *identity)
{
	bool found;

	rcu_read_lock();
	found = find_stored_file(identity);
	rcu_read_unlock();
	return found;
}

static void free_stored(struct rcu_head *head)
{
	struct stored_file *stored = container_of(head, struct stored_file, rcu);

	kvfree(stored->table);
	kfree(stored);
}

void store_remove(struct stored_file *stored)
{
	hlist_del_rcu(&stored->chain);
	list_del(&stored->list);
	store_counts.files -= !!stored->table;
	store_counts.bytes -= stored->bytes;
	atomic64_inc_return(&store_changes);
	call_rcu(&stored->rcu, free_stored);
}

static void evict(struct stored_file *stored)
{
	store_counts.evicted += !!stored->table;
	store_remove(stored);
}

static int used_later(void *unused, const struct list_head *one, const struct list_head *other)
{
	return time_after(READ_ONCE(list_entry(one, struct stored_file, list)->used_at),
			  READ_ONCE(list_entry(other, struct stored_file, list)->used_at));
}

static void evict_in_order(size_t bytes, kuid_t user, bool also_used)
{
	struct stored_file *stored, *next;

	list_for_each_entry_safe(stored, next, &evictable, list) {
		if (store_counts.bytes <= bytes)
			break;
		if ((!uid_valid(user) || uid_eq(stored->user, user)) &&
		    (also_used || time_before(READ_ONCE(stored->used_at), sorted_at)))
			evict(stored);
		cond_resched();
	}
}

/* Evicts the least recently used files of @user, or of anyone, until @bytes are left in all. */
static void shrink_to(size_t bytes, kuid_t user)
{
	evict_in_order(bytes, user, false);
	if (store_counts.bytes <= bytes)
		return;
	sorted_at = jiffies;
	/* Early 5.10 has no const in the type of the function. */
	list_sort(NULL, &evictable, (void *)used_later);
	evict_in_order(bytes, user, true);
}

static size_t held_by(kuid_t user)
{
	const struct stored_file *stored;
	size_t bytes = 0;

	list_for_each_entry(stored, &evictable, list)
		bytes += uid_eq(stored->user, user) ? stored->bytes : 0;
	return bytes;
}

static bool make_room(size_t bytes, kuid_t user)
{
	const size_t capacity = store_capacity();
	size_t held;

	if (store_counts.bytes + bytes <= capacity)
		return true;
	if (bytes > capacity)
		return false;
	held = held_by(user);
	if (uid_eq(user, GLOBAL_ROOT_UID) || held + bytes <= capacity / USER_SHARE)
		user = INVALID_UID;
	else if (store_counts.bytes - held + bytes > capacity)
		return false;
	shrink_to(capacity - bytes, user);
	return store_counts.bytes + bytes <= capacity;
}

/* Snapshots share inode numbers, so only the same inode in memory shows an earlier version. */
static bool replaces(const struct stored_file *new, const struct stored_file *old)
{
	return same_identity(&new->identity, &old->identity) ||
	       (new->mapping == old->mapping && new->identity.sb == old->identity.sb &&
		new->identity.number == old->identity.number);
}

/* A sample walks the whole chain, so a full one loses its oldest file, if it can of that user. */
static bool make_room_in_chain(const struct stored_file *new)
{
	struct stored_file *old, *victim = NULL;
	struct hlist_node *next;
	unsigned int length = 0;

	hlist_for_each_entry_safe(old, next, chain_of(&new->identity), chain) {
		if (!old->is_pending && replaces(new, old)) {
			store_remove(old);
			continue;
		}
		length++;
		if (!old->is_pending &&
		    (!victim || uid_eq(old->user, new->user) || !uid_eq(victim->user, new->user)))
			victim = old;
	}
	if (length >= LONGEST_CHAIN && victim)
		evict(victim);
	return length < LONGEST_CHAIN || victim;
}

bool store_add(struct stored_file *stored)
{
	stored->bytes = max_t(size_t, ksize(stored), MIN_BYTES);
	if (!make_room_in_chain(stored) || !make_room(stored->bytes, stored->user))
		return false;
	stored->salt = get_random_u64() | 1;
	stored->used_at = jiffies;
	stored->is_pending = true;
	INIT_LIST_HEAD(&stored->list);
	store_counts.bytes += stored->bytes;
	hlist_add_head_rcu(&stored->chain, chain_of(&stored->identity));
	return true;
}

void store_settle(struct stored_file *stored, enum table_verdict verdict,
		  struct unwind_table *table)
{
	if (table) {
		const size_t more = max(ksize(stored) + table->size, stored->bytes) - stored->bytes;

		if (make_room(more, stored->user)) {
			stored->bytes += more;
			store_counts.bytes += more;
			store_counts.files++;
			/* A sample that finds the table must find all of it. */
			smp_store_release(&stored->table, table);
		} else {
			kvfree(table);
			verdict = REFUSED_NO_MEMORY;
		}
	}
	if (verdict == REFUSED_NO_MEMORY || verdict == REFUSED_UNREADABLE)
		WRITE_ONCE(stored->retry_at, (jiffies + RETRY_DELAY) | 1);
	store_counts.verdicts[verdict]++;
	stored->verdict = verdict;
	WRITE_ONCE(stored->is_pending, false);
	WRITE_ONCE(stored->used_at, jiffies);
	list_add_tail(&stored->list, &evictable);
	atomic64_inc_return(&store_changes);
	shrink_to(store_capacity(), INVALID_UID);
}

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	return DIV_ROUND_UP(READ_ONCE(store_counts.bytes), PAGE_SIZE) ?: SHRINK_EMPTY;
}

/* The holder of the lock may be the one who allocates. */
static unsigned long free_pages_of_tables(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long before, freed;

	if (!mutex_trylock(&store_lock))
		return SHRINK_STOP;
	before = store_counts.bytes;
	shrink_to(before - min(before, control->nr_to_scan * PAGE_SIZE), INVALID_UID);
	freed = DIV_ROUND_UP(before - store_counts.bytes, PAGE_SIZE);
	mutex_unlock(&store_lock);
	control->nr_scanned = max(control->nr_scanned, freed);
	return freed ?: SHRINK_STOP;
}

int store_start(void)
{
	static struct shrinker model = {
		.count_objects = count_pages,
		.scan_objects = free_pages_of_tables,
		.seeks = DEFAULT_SEEKS,
	};

	sorted_at = jiffies;
	store_hash_key = get_random_u64() | 1;
	shrinker = start_shrinker(&model);
	return shrinker ? 0 : -ENOMEM;
}

void store_exit(void)
{
	shrinker_free(shrinker);
	mutex_lock(&store_lock);
	shrink_to(0, INVALID_UID);
	mutex_unlock(&store_lock);
	rcu_barrier();
}

static int set_table_memory(const char *text, const struct kernel_param *parameter)
{
	unsigned int mebibytes;

	if (kstrtouint(text, 0, &mebibytes) || !mebibytes || mebibytes > MAX_TABLE_MEMORY) {
		pr_err("table_memory must be a whole number of MiB, from 1 to %d\n",
		       MAX_TABLE_MEMORY);
		return -EINVAL;
	}
	mutex_lock(&store_lock);
	WRITE_ONCE(table_memory, mebibytes);
	shrink_to(store_capacity(), INVALID_UID);
	mutex_unlock(&store_lock);
	return 0;
}

static const struct kernel_param_ops table_memory_ops = {
	.set = set_table_memory,
	.get = param_get_uint,
};

module_param_cb(table_memory, &table_memory_ops, &table_memory, 0644);
__MODULE_PARM_TYPE(table_memory, "uint");
MODULE_PARM_DESC(table_memory, "The most memory for unwind tables, in MiB (default: 64)");
