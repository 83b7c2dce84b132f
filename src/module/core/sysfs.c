// SPDX-License-Identifier: GPL-2.0-only
/* /sys/kernel/callchain_fix: one directory a fixup, one value a file. */
#include <linux/cpumask.h>
#include <linux/kobject.h>
#include <linux/sysfs.h>

#include <callchain_fix/allowance.h>
#include <callchain_fix/compat.h>
#include <callchain_fix/sysfs.h>
#include <callchain_fix/table_worker.h>

DEFINE_PER_CPU(struct counters, counters);

static struct kobject *top_directory;
static struct kobject *fixup_directories[FIXUP_COUNT];
static struct kobj_attribute ended_files[END_COUNT];

static enum fixup_id fixup_of(const struct kobject *directory)
{
	int id = 0;

	while (id < FIXUP_COUNT - 1 && fixup_directories[id] != directory)
		id++;
	return id;
}

static ssize_t show_sum(char *page, unsigned long __percpu *counter)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return sysfs_emit(page, "%lu\n", sum);
}

static ssize_t stacks_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.stacks);
}

static ssize_t compared_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.compared);
}

static ssize_t mismatched_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.mismatched);
}

static ssize_t limited_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.limited);
}

static ssize_t walk_ns_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += local64_read(&per_cpu(counters, cpu).walk_ns);
	return sysfs_emit(page, "%llu\n", sum);
}

static ssize_t ended_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.ended[file - ended_files]);
}

static ssize_t exempt_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return sysfs_emit(page, "%d\n", allowance_exempts_current());
}

static ssize_t exempt_store(struct kobject *directory, struct kobj_attribute *file,
			    const char *text, size_t size)
{
	bool exempt;

	if (kstrtobool(text, &exempt))
		return -EINVAL;
	allowance_exempt(exempt);
	return size;
}

static ssize_t repaired_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.repaired[fixup_of(directory)]);
}

static ssize_t gave_up_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	return show_sum(page, &counters.gave_up[fixup_of(directory)]);
}

static ssize_t state_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	static const char * const names[] = {
		[FIXUP_OFF] = "off",
		[FIXUP_ACTIVE] = "active",
		[FIXUP_NOT_NEEDED] = "not-needed",
		[FIXUP_UNSUPPORTED] = "unsupported",
		[FIXUP_CONFLICT] = "conflict",
	};

	return sysfs_emit(page, "%s\n", names[fixup_status(fixup_of(directory)).state]);
}

static ssize_t reason_show(struct kobject *directory, struct kobj_attribute *file, char *page)
{
	struct fixup_status status = fixup_status(fixup_of(directory));

	return sysfs_emit(page, "%s\n", status.reason);
}

static struct kobj_attribute stacks_file = __ATTR_RO(stacks);
static struct kobj_attribute compared_file = __ATTR_RO(compared);
static struct kobj_attribute mismatched_file = __ATTR_RO(mismatched);
static struct kobj_attribute limited_file = __ATTR_RO(limited);
static struct kobj_attribute walk_ns_file = __ATTR_RO(walk_ns);
static struct kobj_attribute exempt_file = __ATTR_RW(exempt);
static struct kobj_attribute state_file = __ATTR_RO(state);
static struct kobj_attribute reason_file = __ATTR_RO(reason);
static struct kobj_attribute repaired_file = __ATTR_RO(repaired);
static struct kobj_attribute gave_up_file = __ATTR_RO(gave_up);

static const struct attribute *top_files[] = {
	&stacks_file.attr, &compared_file.attr, &mismatched_file.attr, &limited_file.attr,
	&walk_ns_file.attr, &exempt_file.attr, NULL
};
static const struct attribute *fixup_files[] = {
	&state_file.attr, &reason_file.attr, &repaired_file.attr, &gave_up_file.attr, NULL
};

static int __init add_directory(struct kobject **directory, const char *name,
				struct kobject *parent, const struct attribute **files)
{
	*directory = kobject_create_and_add(name, parent);
	return *directory ? sysfs_create_files(*directory, files) : -ENOMEM;
}

/* They have no directory of their own, which the command of 0.2.0 would take for a fixup's. */
static int __init add_ended_files(void)
{
	static char names[END_COUNT][sizeof("ended_") + END_NAME_SIZE];
	int end, err = 0;

	for (end = 0; !err && end < END_COUNT; end++) {
		scnprintf(names[end], sizeof(names[end]), "ended_%s", stack_end_names[end]);
		ended_files[end].attr = (struct attribute){ .name = names[end], .mode = 0444 };
		ended_files[end].show = ended_show;
		err = sysfs_create_file(top_directory, &ended_files[end].attr);
	}
	return err;
}

/* kobject_del() waits for readers, whoever else holds a reference. */
static void remove_directory(struct kobject *directory)
{
	kobject_del(directory);
	kobject_put(directory);
}

void sysfs_files_exit(void)
{
	int id;

	for (id = 0; id < FIXUP_COUNT; id++)
		remove_directory(fixup_directories[id]);
	remove_directory(top_directory);
	allowance_exempt(false);
}

int __init sysfs_files_init(void)
{
	int id, err = add_directory(&top_directory, KBUILD_MODNAME, kernel_kobj, top_files);

	for (id = 0; !err && id < FIXUP_COUNT; id++)
		err = add_directory(&fixup_directories[id], fixup_name(id), top_directory,
				    fixup_files);
	if (!err)
		err = add_ended_files() ?: add_table_files(fixup_directories[FIXUP_UNWIND_TABLES]);
	if (err) {
		pr_err("cannot create /sys/kernel/" KBUILD_MODNAME " " ERROR_FORMAT "\n",
		       ERROR_VALUE(err));
		sysfs_files_exit();
	}
	return err;
}
