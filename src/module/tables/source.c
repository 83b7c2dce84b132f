// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads a file for the parser, through the page cache. kernel_read() could wait for a fanotify
 * listener, and would change the access time.
 */
#include <linux/highmem.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>

#include <callchain_fix/table_store.h>
#include <callchain_fix/table_worker.h>

#define READAHEAD_PAGES 32
/* Zeroes end the unwind data, and may begin a page of padding. */
#define MAX_HOLES 4
/* A forged file can take minutes. After each such time it gives way to another user's. */
#define TURN_NS (2 * NSEC_PER_SEC)

struct table_source {
	/* One of the two. */
	struct file *file;
	const void *image;
	u64 size;
	struct file_ra_state readahead;
	/* Reads in pages of zeroes. A forged file would have the worker fill its holes. */
	unsigned int holes, allowed_holes;
	kuid_t user;
	/* In the worker's runtime. */
	u64 turn_ends;
};

static bool is_shmem(const struct inode *inode)
{
	return IS_ENABLED(CONFIG_SHMEM) && inode->i_sb->s_magic == TMPFS_MAGIC;
}

/* Any user can be a FUSE server. The server of virtiofs is the hypervisor. */
static bool is_fuse(const struct super_block *sb)
{
	return str_has_prefix(sb->s_type->name, "fuse");
}

bool may_read_file(struct file *file)
{
	const struct address_space *mapping = file->f_mapping;
	struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && mapping->host == inode && !IS_DAX(inode) &&
	       !is_fuse(inode->i_sb) && (is_shmem(inode) || PAGE_READER(mapping));
}

static struct page *get_file_page(struct table_source *source, pgoff_t index)
{
	struct address_space *mapping = source->file->f_mapping;
	struct page *page;

	if (is_shmem(mapping->host))
		return shmem_read_mapping_page(mapping, index);
	page = find_get_page(mapping, index);
	if (page && PageUptodate(page))
		return page;
	if (page)
		put_page(page);
	else
		page_cache_sync_readahead(mapping, &source->readahead, source->file, index,
					  READAHEAD_PAGES);
	filemap_invalidate_lock_shared(mapping);
	page = read_mapping_page(mapping, index, source->file);
	filemap_invalidate_unlock_shared(mapping);
	return page;
}

static bool read_in_page(struct table_source *source, u64 offset, void *to, size_t size)
{
	struct address_space *mapping = source->file->f_mapping;
	const void *bytes;
	struct page *page;

	/* A read would fill the hole, which a process may have left to its userfaultfd. */
	if (is_shmem(mapping->host) && !xa_load(&mapping->i_pages, offset >> PAGE_SHIFT)) {
		memset(to, 0, size);
		return ++source->holes <= MAX_HOLES + source->allowed_holes;
	}
	page = get_file_page(source, offset >> PAGE_SHIFT);
	if (IS_ERR(page))
		return false;
	bytes = kmap(page);
	memcpy(to, bytes + offset_in_page(offset), size);
	if (!memchr_inv(bytes, 0, PAGE_SIZE))
		source->holes++;
	kunmap(page);
	put_page(page);
	return source->holes <= MAX_HOLES + source->allowed_holes;
}

void source_allow_zeroes(struct table_source *source, unsigned int reads)
{
	source->allowed_holes = min(source->allowed_holes, source->holes) + reads;
}

bool source_read(struct table_source *source, u64 offset, void *to, size_t size)
{
	if (offset > source->size || size > source->size - offset)
		return false;
	if (source->image) {
		memcpy(to, source->image + offset, size);
		return true;
	}
	while (size) {
		const size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));

		if (!read_in_page(source, offset, to, part))
			return false;
		offset += part;
		to += part;
		size -= part;
	}
	return true;
}

bool source_yield(struct table_source *source)
{
	const u64 runtime = READ_ONCE(current->se.sum_exec_runtime);

	if (runtime > source->turn_ends) {
		source->turn_ends = runtime + TURN_NS;
		if (others_are_waiting(source->user))
			return false;
	}
	return pay_for_runtime();
}

/* With the last of the memory gone, someone else's next allocation would call the OOM killer. */
void *table_alloc(size_t size)
{
	if (size / PAGE_SIZE > si_mem_available() / 2)
		return NULL;
	return kvmalloc(size, GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
}

enum table_verdict read_table(const struct stored_file *stored, struct unwind_table **table)
{
	struct table_source source = {
		.file = stored->file, .image = stored->image,
		.size = stored->file ? stored->identity.size : stored->image_size,
		.user = stored->user,
		.turn_ends = READ_ONCE(current->se.sum_exec_runtime) + TURN_NS,
	};
	enum table_verdict verdict;

	if (stored->file)
		file_ra_state_init(&source.readahead, stored->file->f_mapping);
	verdict = make_table(&source, source.size, store_capacity(), table);
	return source.holes > MAX_HOLES + source.allowed_holes ? REFUSED_MALFORMED : verdict;
}
