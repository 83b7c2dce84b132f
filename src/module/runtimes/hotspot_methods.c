// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the prologue before an address in the JVM's code, and keeps what is known of addresses in
 * the CPU's cache. Nothing reports that code has changed, so an entry has a hash of its evidence.
 */
#include <arch/user_memory.h>
#include <callchain_fix/hotspot.h>

#define WORD sizeof(long)
#define STRIDE 256
#define STRIDE_WORK 3
/* As far as an entry of the cache can tell. */
#define METHOD_REACH (4095 * METHOD_ALIGNMENT - 2 * STRIDE)
/* In a process that has not shown itself to be a JVM. */
#define FIRST_REACH 4096UL
/* In a key: the entry is not for a return address, but for the start of a stride. */
#define STRIDE_KEY BIT(63)
/* The JVM hands out memory for code in blocks of whole segments. */
#define SEGMENT_SIZE 64
#define MAX_SEGMENTS 0xffff
/* The JVM maps that memory soon after its own library. */
#define LIBRARY_REACH BIT(40)

static bool read_code_tag(struct memory *memory, union java_site site, unsigned long ip, u32 *tag)
{
	unsigned long call, prologue = 0;

	if (!read_code(memory, ip - WORD, &call, 1) ||
	    (site.to_prologue && !read_code(memory, prologue_end(site, ip) - WORD, &prologue, 1)))
		return false;
	*tag = code_tag(call, prologue);
	return true;
}

static bool recall(struct rule_finder *finder, unsigned long key, unsigned long ip,
		   union java_site *site)
{
	const struct runtime_finder *runtimes = &finder->runtimes;
	const u64 hash = hash_site(key, runtimes->salt, runtimes->secret);
	u32 tag;

	if (!runtimes->java_sites)
		return false;
	site->word = runtimes->java_sites[site_index(hash)];
	return site->place == place_tag(hash) &&
	       read_code_tag(memory_of(finder), *site, ip, &tag) && site->code == tag;
}

static void keep(struct rule_finder *finder, unsigned long key, unsigned long ip,
		 unsigned long entry, unsigned int size, bool is_virtual)
{
	const unsigned long distance = entry ? (ip - entry) / METHOD_ALIGNMENT : 0;
	const u64 hash = hash_site(key, finder->runtimes.salt, finder->runtimes.secret);
	union java_site site = {
		.place = place_tag(hash), .to_prologue = distance, .size = size,
		.is_virtual = is_virtual,
	};
	u32 tag;

	if (!finder->runtimes.java_sites || site.size != size || site.to_prologue != distance ||
	    (entry && !distance) || !read_code_tag(memory_of(finder), site, ip, &tag))
		return;
	site.code = tag;
	finder->runtimes.java_sites[site_index(hash)] = site.word;
}

/* A word from the stack can be any number. */
bool recall_java_site(struct rule_finder *finder, unsigned long ip, union java_site *site)
{
	return !(ip & STRIDE_KEY) && recall(finder, ip, ip, site);
}

void keep_java_site(struct rule_finder *finder, unsigned long ip, unsigned long entry,
		    unsigned int size, bool is_virtual)
{
	keep(finder, ip, ip, entry, size, is_virtual);
}

static __always_inline bool may_begin_block(unsigned long address, u64 word)
{
	return (u32)word - 1 < MAX_SEGMENTS && !(address % SEGMENT_SIZE);
}

static bool may_be_in_library(u64 word, unsigned long code)
{
	return word >> 32 && word - code + LIBRARY_REACH < 2 * LIBRARY_REACH;
}

/*
 * A block begins with its number of segments and a byte that marks it as used; from Java 23 on they
 * share a word. Instructions can look like that, but lack the vtable or the name that follows.
 */
static bool begins_block(struct memory *memory, unsigned long address)
{
	unsigned long words[3];

	return read_code(memory, address, words, ARRAY_SIZE(words)) &&
	       may_begin_block(address, words[0]) && (u8)(words[0] >> 32 ?: words[1]) == 1 &&
	       (may_be_in_library(words[1], address) || may_be_in_library(words[2], address));
}

/* The highest address from @at down to @last, in one page, where a method or block may begin. */
static unsigned long previous_entry(struct memory *memory, unsigned long at, unsigned long last)
{
	const void __user *end = window_end(at + 2 * WORD, TASK_SIZE_MAX);
	const void __user *last_end = end - (at - last);
	unsigned long first, second;

	user_window_open();
	for (; end >= last_end; end -= METHOD_ALIGNMENT) {
		read_in_window(first, end - 2 * WORD, WORD, unreadable);
		read_in_window(second, end - WORD, WORD, unreadable);
		if (unlikely(may_begin_method(first) || may_hold_prologue(first, second) ||
			     may_begin_block((unsigned long)end - 2 * WORD, first))) {
			user_window_close();
			return last + (end - last_end);
		}
	}
	user_window_close();
	return 0;
unreadable:
	user_window_close();
	memory->faults++;
	return 0;
}

enum search { NO_METHOD, FOUND_METHOD, FOUND_OTHER_CODE, SEARCH_DENIED };

/* For the method of @ip, from @at down to the stride that holds @lowest. */
static enum search search(struct rule_finder *finder, unsigned long ip, unsigned long at,
			  unsigned long lowest, struct java_method *method)
{
	struct memory *memory = memory_of(finder);
	unsigned long entry, last;
	enum prologue prologue;

	for (; at >= lowest && is_user_code(memory, at); at = (entry ?: last) - METHOD_ALIGNMENT) {
		if (!may_search(finder, STRIDE_WORK))
			return SEARCH_DENIED;
		last = at & -STRIDE;
		entry = previous_entry(memory, at, last);
		if (memory->faults)
			break;
		if (!entry)
			continue;
		prologue = read_java_prologue(memory, entry, method);
		if (prologue != NO_PROLOGUE)
			return prologue == KNOWN_PROLOGUE ? FOUND_METHOD : FOUND_OTHER_CODE;
		/* Adapters and stubs have no prologue, and must not take that of earlier code. */
		if (entry <= ip && begins_block(memory, entry))
			return FOUND_OTHER_CODE;
	}
	return NO_METHOD;
}

static bool find_method(struct rule_finder *finder, const struct unwind_frame *frame, bool is_jvm,
			struct java_method *method)
{
	const unsigned long stride = frame->ip & -STRIDE;
	const unsigned long reach = min(stride, is_jvm ? METHOD_REACH : FIRST_REACH);
	struct memory *memory = memory_of(finder);
	unsigned long at = frame->ip;
	enum search outcome;
	union java_site site;

	if (frame->interrupted && is_user_code(memory, at + CLASS_CHECK_SIZE))
		at += CLASS_CHECK_SIZE;
	outcome = search(finder, frame->ip, at & -METHOD_ALIGNMENT, stride, method);
	if (outcome != NO_METHOD || !is_user_code(memory, frame->ip))
		return outcome == FOUND_METHOD;

	if (recall(finder, stride | STRIDE_KEY, stride, &site))
		return site.to_prologue &&
		       read_java_prologue(memory, prologue_end(site, stride) - METHOD_ALIGNMENT,
					  method) == KNOWN_PROLOGUE;
	outcome = search(finder, frame->ip, stride - METHOD_ALIGNMENT, stride - reach, method);
	if (is_jvm && outcome != SEARCH_DENIED)
		keep(finder, stride | STRIDE_KEY, stride,
		     outcome == FOUND_METHOD ? method->entry : 0, 0, false);
	return outcome == FOUND_METHOD;
}

bool find_java_method(struct rule_finder *finder, const struct unwind_frame *frame,
		      struct java_method *method)
{
	const bool is_jvm = has_shown(&finder->runtimes, RUNTIME_HOTSPOT);

	/* Other compilers have prologues like the JVM's, but do not probe the stack in them. */
	return find_method(finder, frame, is_jvm, method) && (is_jvm || method->probes_stack);
}
