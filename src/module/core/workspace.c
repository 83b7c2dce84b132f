// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes 64 KiB for each possible CPU at load, or 80 on arm64; 256 KiB more when frameless is first
 * on, and 64 KiB when unwind_tables is.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include <callchain_fix/hotspot.h>
#include <callchain_fix/path_search.h>
#include <callchain_fix/rule_cache.h>
#include <callchain_fix/workspace.h>

#define WORKSPACE_SIZE SZ_64K
#define SEARCHES_SIZE SZ_256K
#define JAVA_SITES_SIZE (sizeof(u64) << JAVA_SITE_BITS)
/* On x86 the runtimes belong to frameless, and their cache lies in its memory. */
#define SIZE_AT_LOAD (WORKSPACE_SIZE + (HAS_LINK_REGISTER ? JAVA_SITES_SIZE : 0))

static_assert(NESTED_WALKS * sizeof(struct workspace) + SZ_16K < WORKSPACE_SIZE);
static_assert(sizeof(struct table_cache) <= SZ_64K);
static_assert(SEARCHES_SIZE / sizeof(u64) <= U16_MAX);

DEFINE_PER_CPU(struct workspace *, workspaces);

/* With the last of the memory gone, someone else's next allocation would call the OOM killer. */
static bool host_can_spare(size_t size_for_a_cpu)
{
	return num_possible_cpus() * size_for_a_cpu / PAGE_SIZE <= si_mem_available() / 2;
}

static void *allocate(size_t size, int cpu)
{
	return kvzalloc_node(size, GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN,
			     cpu_to_node(cpu));
}

/* The cache gets the @size bytes at @memory, less the first @taken. */
static void place_cache(struct workspace *workspace, void *memory, size_t size, size_t taken)
{
	struct rule_cache *cache = memory + ALIGN(taken, sizeof(u64));

	cache->size = (u64 *)(memory + size) - cache->words;
	/* A walk that finds this cache must also find its size. */
	smp_store_release(&workspace->user.cache, cache);
}

int __init workspaces_init(void)
{
	struct workspace *workspace;
	int cpu;

	if (!host_can_spare(SIZE_AT_LOAD))
		goto no_memory;
	for_each_possible_cpu(cpu) {
		workspace = allocate(WORKSPACE_SIZE, cpu);
		if (!workspace)
			goto no_memory;
		place_cache(workspace, workspace, WORKSPACE_SIZE,
			    NESTED_WALKS * sizeof(*workspace));
		per_cpu(workspaces, cpu) = workspace;
		workspace->user.finder.runtimes.secret = get_random_u64() | 1;
		if (!HAS_LINK_REGISTER)
			continue;
		workspace->user.finder.runtimes.java_sites = allocate(JAVA_SITES_SIZE, cpu);
		if (!workspace->user.finder.runtimes.java_sites)
			goto no_memory;
	}
	return 0;

no_memory:
	workspaces_exit();
	pr_err("cannot allocate %zu KiB for each of %u possible CPUs\n", SIZE_AT_LOAD / SZ_1K,
	       num_possible_cpus());
	return -ENOMEM;
}

int workspaces_add_searches(void)
{
	bool spared = host_can_spare(SEARCHES_SIZE);
	int cpu, i;

	for_each_possible_cpu(cpu) {
		struct workspace *workspace = per_cpu(workspaces, cpu);
		struct path_search *searches;

		if (workspace->user.search)
			continue;
		searches = spared ? allocate(SEARCHES_SIZE, cpu) : NULL;
		if (!searches)
			return -ENOMEM;
		for (i = 0; i < NESTED_WALKS; i++)
			WRITE_ONCE(workspace[i].user.search, &searches[i]);
		place_cache(workspace, searches, SEARCHES_SIZE - JAVA_SITES_SIZE,
			    NESTED_WALKS * sizeof(*searches));
		/* A walk that finds these sites must find them cleared. */
		smp_store_release(&workspace->user.finder.runtimes.java_sites,
				  (void *)searches + SEARCHES_SIZE - JAVA_SITES_SIZE);
	}
	return 0;
}

int workspaces_add_table_caches(void)
{
	bool spared = host_can_spare(sizeof(struct table_cache));
	int cpu;

	for_each_possible_cpu(cpu) {
		struct table_finder *finder = &per_cpu(workspaces, cpu)->user.finder.tables;
		struct table_cache *cache;

		if (finder->cache)
			continue;
		cache = spared ? allocate(sizeof(*cache), cpu) : NULL;
		if (!cache)
			return -ENOMEM;
		finder->secret = get_random_u64() | 1;
		/* A walk that finds this cache must find it cleared. */
		smp_store_release(&finder->cache, cache);
	}
	return 0;
}

void workspaces_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct workspace *workspace = per_cpu(workspaces, cpu);

		if (!workspace)
			continue;
		kvfree(workspace->user.search);
		if (HAS_LINK_REGISTER)
			kvfree(workspace->user.finder.runtimes.java_sites);
		kvfree(workspace->user.finder.tables.cache);
		kvfree(workspace);
	}
}
