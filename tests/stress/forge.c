// SPDX-License-Identifier: GPL-2.0-only
/* Forges ELF files: with damaged headers and unwind data, or with well-formed CFI that lies. */
#include <elf.h>
#include <err.h>
#include <string.h>

#include "files.h"
#include "specimen.h"

enum {
	DW_CFA_nop, DW_CFA_undefined = 7, DW_CFA_same_value, DW_CFA_register, DW_CFA_remember_state,
	DW_CFA_def_cfa = 0x0c, DW_CFA_def_cfa_expression = 0x0f, DW_CFA_expression,
	DW_CFA_def_cfa_sf = 0x12, DW_CFA_val_offset = 0x14, DW_CFA_val_expression = 0x16,
	DW_CFA_negate_ra_state = 0x2d, DW_CFA_offset = 0x80,
	DW_OP_deref = 6, DW_OP_const4u = 0x0c, DW_OP_const8u = 0x0e, DW_OP_plus_uconst = 0x23,
	DW_OP_breg0 = 0x70,
};

/* As DWARF numbers them: sp, the frame pointer, the return address, and some others. */
#if defined(__aarch64__)
static const unsigned char registers[] = { 31, 29, 30, 19, 9, 0 };
#elif defined(__x86_64__)
static const unsigned char registers[] = { 7, 6, 16, 3, 11, 0 };
#else
static const unsigned char registers[] = { 4, 5, 8, 3, 1, 0 };
#endif

struct region {
	size_t start, size;
};

/* .eh_frame follows its header. */
#define FIND_REGIONS(bits, bytes, regions) ({ \
	const typeof(Elf##bits##_Ehdr) *header = (const void *)(bytes); \
	const typeof(Elf##bits##_Phdr) *segments = (const void *)((bytes) + header->e_phoff); \
\
	(regions)[0].size = header->e_phoff + header->e_phnum * sizeof(*segments); \
	for (int i = 0; i < header->e_phnum; i++) \
		if (segments[i].p_type == PT_GNU_EH_FRAME) \
			(regions)[1] = (struct region){ segments[i].p_offset, \
							segments[i].p_filesz }; \
})

static void damage(unsigned char *bytes, struct region region)
{
	const uint32_t words[] = { 0, 1, -1, -8, INT32_MAX, INT32_MIN, 0x80808080, random() };
	size_t offset = region.start + random() % (region.size - sizeof(*words));

	if (random() % 2)
		bytes[offset] ^= 1 << random() % 8;
	else
		memcpy(bytes + (offset & -sizeof(*words)), &PICK(words), sizeof(*words));
}

void mutate(struct image *image)
{
	struct region regions[4] = {};

	if (image->bytes[EI_CLASS] == ELFCLASS64)
		FIND_REGIONS(64, image->bytes, regions);
	else
		FIND_REGIONS(32, image->bytes, regions);
	if (!regions[1].size)
		errx(1, "a file to mutate has no unwind data");
	/* The pointer to .eh_frame counts from itself. An FDE is larger than its index entry. */
	regions[2].start = regions[1].start + 4 + *(int32_t *)(image->bytes + regions[1].start + 4);
	regions[2].size = 3 * regions[1].size;
	regions[3] = (struct region){ regions[2].start, 64 };

	for (int count = 1 << random() % 5; count; count--)
		damage(image->bytes, PICK(regions));
}

#define PUT(...) mempcpy(at, (unsigned char []){ __VA_ARGS__ }, \
			 sizeof((unsigned char []){ __VA_ARGS__ }))
#define LONGEST_LIE (4 + sizeof(long))

static unsigned char *write_lie(unsigned char *at)
{
	const unsigned char reg = PICK(registers), other = PICK(registers), slot = random() % 24;
	/* One byte, whether it is read with a sign or not. */
	const unsigned char offset = random() % 16 * sizeof(long) % 128;
	const unsigned long bait = KERNEL_BAIT;

	switch (random() % 16) {
	case 0 ... 4:
		return PUT(DW_CFA_def_cfa, registers[random() % 2], offset);
	case 5:
		return PUT(DW_CFA_def_cfa, reg, offset);
	case 6:
		return PUT(DW_CFA_def_cfa_sf, reg, random() % 128);
	case 7 ... 8:
		return PUT(DW_CFA_offset | reg, slot);
	case 9:
		return PUT(random() % 2 ? DW_CFA_undefined : DW_CFA_same_value, reg);
	case 10:
		return PUT(DW_CFA_register, reg, other);
	case 11:
		return PUT(DW_CFA_def_cfa_expression, 5, DW_OP_breg0 + reg, offset, DW_OP_deref,
			   DW_OP_plus_uconst, slot * 4);
	case 12:
		return PUT(DW_CFA_expression, reg, 2, DW_OP_breg0 + other, offset);
	case 13:
		return mempcpy(PUT(DW_CFA_val_expression, reg, 1 + sizeof(bait),
				   sizeof(bait) == 8 ? DW_OP_const8u : DW_OP_const4u),
			       &bait, sizeof(bait));
	case 14:
		return PUT(DW_CFA_val_offset, reg, slot);
	default:
		return PUT(random() % 2 ? DW_CFA_remember_state : DW_CFA_negate_ra_state);
	}
}

void write_lies(struct image *image)
{
	unsigned char filler[FILLER_SIZE] = {}, *room = image->bytes, *end = room + image->size;

	for (int i = 0; i < FILLER_SIZE; i += 2)
		filler[i] = FILLER;
	if (!memmem(room, image->size, filler, FILLER_SIZE))
		errx(1, "the specimen has no room for lies");
	while ((room = memmem(room, end - room, filler, FILLER_SIZE))) {
		unsigned char *at = memset(room, DW_CFA_nop, FILLER_SIZE);

		room += FILLER_SIZE;
		for (int count = random() % 4; count && at + LONGEST_LIE <= room; count--)
			at = write_lie(at);
	}
}
