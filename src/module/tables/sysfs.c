// SPDX-License-Identifier: GPL-2.0-only
/* The files that unwind_tables has in sysfs beside those of every fixup. */
#include <linux/slab.h>
#include <linux/sysfs.h>

#include <callchain_fix/table_store.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/vma_lock.h>

struct count_file {
	struct kobj_attribute attribute;
	const unsigned long *count;
};

static ssize_t count_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	const struct count_file *counted = container_of(file, struct count_file, attribute);

	return sysfs_emit(page, "%lu\n", READ_ONCE(*counted->count));
}

static ssize_t pending_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	const unsigned int requests = waiting_requests();

	/* A request is freed only after its files are queued. */
	smp_rmb();
	return sysfs_emit(page, "%u\n", requests + queued_files());
}

static ssize_t lock_busy_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return sysfs_emit(page, "%lu\n", failed_vma_locks());
}

#define COUNT_FILE(name, member) { __ATTR(name, 0444, count_show, NULL), &store_counts.member }

static struct count_file files_file = COUNT_FILE(files, files);
static struct count_file bytes_file = COUNT_FILE(bytes, bytes);
static struct count_file evicted_file = COUNT_FILE(evicted, evicted);
static struct kobj_attribute pending_file = __ATTR_RO(pending);
static struct kobj_attribute lock_busy_file = __ATTR_RO(lock_busy);
static struct count_file verdict_files[VERDICT_COUNT] = {
	[TABLE_MADE] = COUNT_FILE(made, verdicts[TABLE_MADE]),
	[REFUSED_NO_UNWIND_DATA] = COUNT_FILE(no_unwind_data, verdicts[REFUSED_NO_UNWIND_DATA]),
	[REFUSED_MALFORMED] = COUNT_FILE(malformed, verdicts[REFUSED_MALFORMED]),
	[REFUSED_TOO_LARGE] = COUNT_FILE(too_large, verdicts[REFUSED_TOO_LARGE]),
	[REFUSED_NO_MEMORY] = COUNT_FILE(no_memory, verdicts[REFUSED_NO_MEMORY]),
	[REFUSED_UNREADABLE] = COUNT_FILE(unreadable, verdicts[REFUSED_UNREADABLE]),
	[REFUSED_FILE_SYSTEM] = COUNT_FILE(file_system, verdicts[REFUSED_FILE_SYSTEM]),
	[REFUSED_WRITABLE] = COUNT_FILE(writable, verdicts[REFUSED_WRITABLE]),
};

static int print_line(char *line, size_t size, const struct stored_file *stored)
{
	const char *verdict = stored->is_pending ? "pending" : stored->table ? "table" :
			      verdict_files[stored->verdict].attribute.attr.name;

	return scnprintf(line, size, "%s %zu %u %s\n", verdict, stored->bytes,
			 from_kuid_munged(&init_user_ns, stored->user), stored->name);
}

/* The list is longer than a page. Each read counts its way to @offset anew. */
static ssize_t names_read(struct file *file, struct kobject *directory,
			  BIN_ATTRIBUTE *attribute, char *buffer, loff_t offset, size_t size)
{
	char *line = kmalloc(PAGE_SIZE, GFP_KERNEL);
	const struct stored_file *stored;
	size_t filled = 0, length;
	unsigned int i;

	if (!line)
		return -ENOMEM;
	mutex_lock(&store_lock);
	for (i = 0; i < ARRAY_SIZE(stored_files) && filled < size; i++) {
		hlist_for_each_entry(stored, &stored_files[i], chain) {
			length = print_line(line, PAGE_SIZE, stored);
			if (offset >= length) {
				offset -= length;
				continue;
			}
			length = min_t(size_t, length - offset, size - filled);
			memcpy(buffer + filled, line + offset, length);
			filled += length;
			offset = 0;
		}
		cond_resched();
	}
	mutex_unlock(&store_lock);
	kfree(line);
	return filled;
}

int __init add_table_files(struct kobject *directory)
{
	static const struct attribute *files[] = {
		&files_file.attribute.attr, &bytes_file.attribute.attr,
		&evicted_file.attribute.attr, &verdict_files[TABLE_MADE].attribute.attr,
		&pending_file.attr, &lock_busy_file.attr, NULL
	};
	static struct bin_attribute names = { { "names", 0400 }, .read = names_read };
	static struct attribute *refusals[VERDICT_COUNT];
	static const struct attribute_group refused = { .name = "refused", .attrs = refusals };
	int verdict;

	for (verdict = TABLE_MADE + 1; verdict < VERDICT_COUNT; verdict++)
		refusals[verdict - 1] = &verdict_files[verdict].attribute.attr;
	return sysfs_create_files(directory, files) ?: sysfs_create_group(directory, &refused) ?:
	       sysfs_create_bin_file(directory, &names);
}
