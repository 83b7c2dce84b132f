// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries a sample's request to the worker. A sample may hold the scheduler's locks, so it only
 * takes references and queues an irq_work. Each CPU has one request, at most one in a tick.
 */
#include <linux/file.h>
#include <linux/irq_work.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include <arch/machine.h>
#include <callchain_fix/table_store.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/vma_lock.h>

#define MAX_NAME 512
/* Of one process, for one request. */
#define MAX_NEW_FILES 256
#define MAX_TURNS 8
/* Beyond this the worker may have slept, and the scheduler's count is good enough. */
#define LONGEST_TIMED_NS TICK_NSEC

struct table_request {
	struct irq_work doorbell;
	/* NULL while the request is free. It does not keep the process from exiting. */
	struct mm_struct *mm;
	/* A short command is gone before the worker looks at it, so the sample takes this file. */
	struct file *file;
	unsigned long address, made_at;
	kuid_t user;
};

static void collect_files(struct work_struct *work);

static DEFINE_PER_CPU(struct table_request, requests);
static DECLARE_WORK(collect_work, collect_files);

/* One user can have many ids, in a namespace of their own. */
static kuid_t current_user_of_host(void)
{
	const struct cred *cred = rcu_dereference_raw(current->real_cred);
	const struct user_namespace *ns = cred->user_ns;

	while (ns->level > 1)
		ns = ns->parent;
	return ns->level && !uid_eq(ns->owner, GLOBAL_ROOT_UID) ? ns->owner : cred->uid;
}

static struct file *take_file_at(unsigned long address)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (!try_lock_vmas())
		return NULL;
	vma = sampled_vma(current->mm, address);
	if (vma && vma->vm_file && may_read_file(vma->vm_file))
		file = get_file(vma->vm_file);
	unlock_vmas();
	return file;
}

void request_tables(unsigned long address)
{
	struct table_request *request = this_cpu_ptr(&requests);
	const unsigned long tick = jiffies;

	/* The worker has read the last request before it frees it. */
	if (smp_load_acquire(&request->mm) || request->made_at == tick || worker_is_stopped())
		return;
	request->made_at = tick;
	request->address = address;
	request->file = take_file_at(address);
	request->user = current_user_of_host();
	mmgrab(current->mm);
	/* The worker may be running already, and must find the request whole. */
	smp_store_release(&request->mm, current->mm);
	irq_work_queue(&request->doorbell);
}

static void wake_collector(struct irq_work *doorbell)
{
	queue_work(table_workqueue, &collect_work);
}

/* Leaves only printable ASCII. Returns the length, and without @to only counts. */
static size_t escape_name(char *to, const char *name)
{
	size_t length = 0;

	for (; *name; name++) {
		const u8 byte = *name;
		const bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\';

		length += snprintf(to ? to + length : NULL, to ? sizeof("\\377") : 0,
				   is_plain ? "%c" : "\\%03o", byte);
	}
	return length;
}

/* Returns NULL for a file that is known. It does not reclaim, as a process waits for its lock. */
static struct stored_file *new_stored_file(const struct file_identity *identity, struct file *file)
{
	static char path[MAX_NAME];
	struct stored_file *stored;
	const char *name;
	size_t size;

	if (is_stored(identity))
		return NULL;

	name = file ? file_path(file, path, sizeof(path)) : "[vdso]";
	if (IS_ERR(name))
		name = "[long name]";
	size = escape_name(NULL, name) + 1;
	stored = kzalloc(struct_size(stored, name, size), GFP_NOWAIT | __GFP_NOWARN);
	if (!stored)
		return NULL;
	escape_name(stored->name, name);
	stored->identity = *identity;
	return stored;
}

static struct stored_file *describe_file(struct file *file)
{
	const struct file_identity identity = identity_of(file->f_mapping);
	struct stored_file *stored = new_stored_file(&identity, file);

	if (!stored)
		return NULL;
	stored->mapping = file->f_mapping;
	if (!may_read_file(file))
		stored->verdict = REFUSED_FILE_SYSTEM;
	else if (identity.size == SIZE_WHILE_WRITABLE)
		stored->verdict = REFUSED_WRITABLE;
	else
		stored->file = get_file(file);
	return stored;
}

static struct stored_file *describe_vma(struct vm_area_struct *vma)
{
	struct stored_file *stored;
	const void *image;
	size_t size;

	if (!vma || !(vma->vm_flags & VM_EXEC))
		return NULL;
	if (vma->vm_file)
		return describe_file(vma->vm_file);
	image = vdso_image_of(vma, &size);
	if (!image)
		return NULL;
	stored = new_stored_file(&(struct file_identity){ .number = vdso_id(vma->vm_mm) }, NULL);
	if (stored) {
		stored->image = image;
		stored->image_size = size;
	}
	return stored;
}

/* Under the lock. Returns false, with *@address where to go on, if it has to give way. */
static bool describe_vmas(struct mm_struct *mm, unsigned long *address, unsigned int *count,
			  struct list_head *found)
{
	struct stored_file *stored;
	struct vm_area_struct *vma;

	while (*count < MAX_NEW_FILES && (vma = find_vma(mm, *address))) {
		stored = describe_vma(vma);
		if (stored) {
			list_add_tail(&stored->list, found);
			++*count;
		}
		*address = vma->vm_end;
		if (rwsem_is_contended(MMAP_LOCK(mm)) || need_resched())
			return false;
	}
	return true;
}

/* It never queues for the lock. If the turns do not suffice, later samples ask for the rest. */
static void describe_process(const struct table_request *request, struct list_head *found)
{
	struct mm_struct *mm = request->mm;
	unsigned int count = 0, turn;
	struct stored_file *stored;
	unsigned long address = 0;
	bool done = false;

	for (turn = 0; !done && turn < MAX_TURNS; turn++) {
		cond_resched();
		if (!mmap_read_trylock(mm)) {
			schedule_timeout_idle(1);
			continue;
		}
		stored = address || request->file ? NULL :
			 describe_vma(find_vma(mm, request->address));
		if (stored)
			list_add(&stored->list, found);
		done = describe_vmas(mm, &address, &count, found);
		mmap_read_unlock(mm);
	}
}

static void serve(struct table_request *request)
{
	struct stored_file *stored, *next;
	bool urgent = true;
	LIST_HEAD(found);

	stored = request->file ? describe_file(request->file) : NULL;
	if (stored)
		list_add(&stored->list, &found);
	if (request->file)
		fput(request->file);
	if (mmget_not_zero(request->mm)) {
		describe_process(request, &found);
		/* The last user unmaps the process's files, which can wait for a FUSE server. */
		static_call(call_mmput_async)(request->mm);
	}
	mmdrop(request->mm);

	list_for_each_entry_safe(stored, next, &found, list) {
		stored->user = request->user;
		queue_file(stored, urgent);
		urgent = false;
	}
}

static void collect_files(struct work_struct *work)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct table_request *request = per_cpu_ptr(&requests, cpu);
		const u64 start = ktime_get_ns(), runtime = READ_ONCE(current->se.sum_exec_runtime);

		/* Pairs with the release in request_tables(). */
		if (!smp_load_acquire(&request->mm))
			continue;
		serve(request);
		/* Pairs with the acquire there. */
		smp_store_release(&request->mm, NULL);
		pay_for_work(max(min_t(u64, ktime_get_ns() - start, LONGEST_TIMED_NS),
				 READ_ONCE(current->se.sum_exec_runtime) - runtime));
	}
}

unsigned int waiting_requests(void)
{
	unsigned int count = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		count += !!READ_ONCE(per_cpu(requests, cpu).mm);
	return count;
}

void requests_start(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(requests, cpu).doorbell, wake_collector);
}

void requests_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(requests, cpu).doorbell);
	flush_work(&collect_work);
}
