/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The frames of the HotSpot JVM. A compiled method's has the size that its prologue gives it. The
 * interpreter's has a frame record, and below that its caller's sp, as adapters move sp in between.
 */
#ifndef CALLCHAIN_FIX_HOTSPOT_H
#define CALLCHAIN_FIX_HOTSPOT_H

#include <linux/bitops.h>
#include <linux/hash.h>

#include <arch/hotspot.h>
#include <callchain_fix/find_rule.h>

#define METHOD_ALIGNMENT 16
/* A method checks its receiver's class within so many bytes before its prologue. */
#define CLASS_CHECK_SIZE 64
#define JAVA_SITE_BITS 11

/* The places are offsets from @entry, and the sizes are distances from sp to the CFA. */
struct java_method {
	unsigned long entry;
	/* From here on the frame has @first_size, the frame pointer is saved, and it has @size. */
	u8 lowered_at, saved_at, body_at;
	bool probes_stack;
	unsigned int first_size, size;
};

/* What the code at an interrupted address shows by itself. */
enum java_place {
	IN_BODY,
	IN_NO_FRAME,
	IN_FRAME_OF_RECORD_ONLY,
	/* x86 only. In the stub, at the method's end, through which it calls the interpreter. */
	IN_OWN_STUB,
	IN_UNKNOWN_PLACE,
};

enum prologue {
	NO_PROLOGUE,
	KNOWN_PROLOGUE,
	/* A method begins here in some other way, so no earlier prologue belongs to later code. */
	OTHER_PROLOGUE,
};

/* The architecture supplies these, and those in <arch/hotspot.h>. */
enum prologue read_java_prologue(struct memory *memory, unsigned long entry,
				 struct java_method *method);
enum java_place java_place_of(struct memory *memory, const struct unwind_frame *frame);
/* Where the interpreter goes on after a call. */
bool is_interpreter_return(struct memory *memory, unsigned long ip);
/* Where the stub goes on by which native code calls Java. */
bool is_call_stub_return(struct memory *memory, unsigned long ip);
/* What a virtual thread's frame returns to while its callers are kept on the heap. */
bool is_return_barrier(struct memory *memory, unsigned long ip);
/* What a method's frame returns to instead, once its code has become invalid. */
bool is_deoptimisation_handler(struct memory *memory, unsigned long ip);

/* A return address whose frame is known. Each CPU has a cache of them. */
union java_site {
	u64 word;
	struct {
		/* Hashes of the address in its process, and of the code that the rest rests on. */
		u64 place : 24, code : 19, is_virtual : 1;
		/* Both in units of 16 bytes. Without a prologue, @size is one of the next two. */
		u64 to_prologue : 12, size : 8;
	};
};

#define INTERPRETER_SITE 0
#define CALL_STUB_SITE 1

bool find_java_method(struct rule_finder *finder, const struct unwind_frame *frame,
		      struct java_method *method);
bool recall_java_site(struct rule_finder *finder, unsigned long ip, union java_site *site);
/* @entry is that of the method, whose code has been read, or 0. */
void keep_java_site(struct rule_finder *finder, unsigned long ip, unsigned long entry,
		    unsigned int size, bool is_virtual);

static __always_inline u64 hash_site(unsigned long ip, u64 salt, u64 secret)
{
	return (ip + salt) * secret;
}

static __always_inline unsigned int site_index(u64 hash)
{
	return hash >> (64 - JAVA_SITE_BITS);
}

/* Never that of an empty entry. Once this has matched, a run reads the code without a check. */
static __always_inline u32 place_tag(u64 hash)
{
	return (hash >> (64 - JAVA_SITE_BITS - 24) & (BIT(24) - 1)) | 1;
}

/* The end of the prologue's second word, which has the frame's size and is never patched. */
static __always_inline unsigned long prologue_end(union java_site site, unsigned long ip)
{
	return (ip & -METHOD_ALIGNMENT) - ((unsigned long)site.to_prologue - 1) * METHOD_ALIGNMENT;
}

static __always_inline u32 code_tag(u64 call, u64 prologue)
{
	return (rol64(call, 32) ^ prologue) * GOLDEN_RATIO_64 >> (64 - 19);
}

/* A caller's arguments and a method's other local variables lie between the two frames. */
#define LARGEST_LOCALS (1UL << 19)

/* On arm64 the interpreter lays a frame over what its last one has not used, so this may fail. */
static __always_inline bool is_callers_sp(unsigned long word, unsigned long fp)
{
	return !((word - fp - 2 * sizeof(long)) & (-LARGEST_LOCALS | (sizeof(long) - 1)));
}

#endif
