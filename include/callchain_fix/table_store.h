/* SPDX-License-Identifier: GPL-2.0-only */
/* What is known of each file that a sample has met: its table, or why it has none. */
#ifndef CALLCHAIN_FIX_TABLE_STORE_H
#define CALLCHAIN_FIX_TABLE_STORE_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/mutex.h>
#include <linux/rculist.h>

#include <callchain_fix/compat.h>
#include <callchain_fix/make_table.h>

#define STORE_HASH_BITS 11
#define LONGEST_CHAIN 32
/* A use that comes sooner after the last one is not noted. */
#define USE_GRAIN (HZ / 50)
/* A shared writable mapping changes a file, and on tmpfs not always its times. */
#define SIZE_WHILE_WRITABLE (-1)

/* One version of one file. A vDSO has no @sb, and its vdso_id() as @number. */
struct file_identity {
	/* Only compared: no table holds its file or its file system. */
	const struct super_block *sb;
	unsigned long number;
	u32 generation, medium;
	loff_t size;
	ktime_t ctime;
};

struct stored_file {
	struct hlist_node chain;
	struct file_identity identity;
	/* NULL until it is made, and for a file that is refused. */
	struct unwind_table *table;
	/* Random, and odd. */
	u64 salt;
	/* In jiffies. If @retry_at is not 0, the refusal holds only until then. */
	unsigned long used_at, retry_at;
	bool is_pending;
	/* A vDSO's bytes. */
	size_t image_size;
	const void *image;

	/* Samples read none of the rest. Among the stored files, or in the worker's queue. */
	struct list_head list;
	/* Only compared. */
	const struct address_space *mapping;
	/* Held only while the file waits for its table. */
	struct file *file;
	unsigned long queued_at;
	enum table_verdict verdict;
	/* Whose process asked for it. */
	kuid_t user;
	size_t bytes;
	struct rcu_head rcu;
	/* With its unprintable characters escaped. */
	char name[];
};

struct store_counts {
	unsigned long files, bytes, evicted, verdicts[VERDICT_COUNT];
};

extern struct hlist_head stored_files[1 << STORE_HASH_BITS];
extern u64 store_hash_key;
/* Grows after a file is settled or removed, and before it is freed. */
extern atomic64_t store_changes;
/* Guards all changes of the store, and the worker's queue. It is never held during I/O. */
extern struct mutex store_lock;
extern struct store_counts store_counts;

static __always_inline ktime_t ctime_of(const struct inode *inode)
{
	const struct timespec64 ctime = inode_get_ctime(inode);

	return (u64)ctime.tv_sec * NSEC_PER_SEC + ctime.tv_nsec;
}

/* i_size_read() could spin in NMI. A torn size only finds no table. */
static __always_inline struct file_identity identity_of(struct address_space *mapping)
{
	const struct inode *inode = mapping->host;
	const bool writable = mapping_writably_mapped(mapping);

	return (struct file_identity){
		.sb = inode->i_sb,
		.number = inode->i_ino,
		.generation = inode->i_generation,
		.medium = medium_of(inode->i_sb),
		.size = writable ? SIZE_WHILE_WRITABLE : inode->i_size,
		.ctime = writable ? 0 : ctime_of(inode),
	};
}

static __always_inline bool same_identity(const struct file_identity *one,
					  const struct file_identity *other)
{
	return one->number == other->number && one->sb == other->sb && one->ctime == other->ctime &&
	       one->size == other->size && one->generation == other->generation &&
	       one->medium == other->medium;
}

/* All versions of an inode share one. */
static __always_inline struct hlist_head *chain_of(const struct file_identity *identity)
{
	const u64 inode = (unsigned long)identity->sb + identity->number;

	return &stored_files[inode * store_hash_key >> (64 - STORE_HASH_BITS)];
}

/* In any context, under RCU. Returns NULL if the file is to be asked for. */
static __always_inline struct stored_file *find_stored_file(const struct file_identity *identity)
{
	struct stored_file *stored;

	hlist_for_each_entry_rcu_notrace(stored, chain_of(identity), chain) {
		if (same_identity(&stored->identity, identity)) {
			const unsigned long retry_at = READ_ONCE(stored->retry_at);

			return unlikely(retry_at) && time_after(jiffies, retry_at) ? NULL : stored;
		}
	}
	return NULL;
}

/* All CPUs read this line, so it is written seldom. */
static __always_inline void note_use(struct stored_file *stored)
{
	if (unlikely(jiffies - READ_ONCE(stored->used_at) > USE_GRAIN))
		WRITE_ONCE(stored->used_at, jiffies);
}

int store_start(void);
/* No sample and no worker may be running. */
void store_exit(void);
size_t store_capacity(void);
/* find_stored_file() outside a sample. */
bool is_stored(const struct file_identity *identity);

/* The rest is called under store_lock. */

/* Adds a pending file, in place of its earlier versions. Returns false if there is no room. */
bool store_add(struct stored_file *stored);
/* Ends the wait of a pending file, which is on no list. Takes @table, if there is one. */
void store_settle(struct stored_file *stored, enum table_verdict verdict,
		  struct unwind_table *table);
/* Frees it once no sample can see it. */
void store_remove(struct stored_file *stored);

#endif
