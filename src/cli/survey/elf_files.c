// SPDX-License-Identifier: GPL-2.0-only
/* Asks libdw about mapped files. Any user may have written them, and may truncate them. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "elf_files.h"
#include "output.h"
#include "set.h"

/* An entry point calls its last function within so many bytes. */
#define ENTRY_SIZE 64
#define LONGEST_SYMBOL 1024
#define GENERATED_CODE "[generated code]"

#define X86_NOP 0x90
#define X86_CALL 0xe8
#define X86_LONGEST_CALL 7
#define A64_GO_NOP 0xaa0003e0
#define A64_IS_BL(word) ((word) >> 26 == 0x25)
#define A64_IS_BLR(word) (((word) & 0xfeff0000) == 0xd63f0000)

#define READ_AT(file, array, offset) \
	(pread((file)->descriptor, array, sizeof(array), offset) == sizeof(array))

struct known_place {
	uint64_t offset;
	bool is_judged, begins_thread;
};

struct elf_file {
	uint64_t device, inode;
	const char *path, *name;
	int descriptor;
	/* NULL if the file cannot be read. */
	Elf *elf;
	Dwfl_Module *module;
	GElf_Addr bias;
	bool is_go;
	void *places;
};

static int by_identity(const void *one, const void *other)
{
	const struct elf_file *first = one, *second = other;

	return ORDER(first->inode, second->inode) ?: ORDER(first->device, second->device) ?:
	       strcmp(first->path, second->path);
}

static int by_offset(const void *one, const void *other)
{
	const struct known_place *first = one, *second = other;

	return ORDER(first->offset, second->offset);
}

/*
 * Opening a device or a FIFO has effects, and a path can lead to another file by now. overlayfs may
 * put its layer into the high bits of an inode's number.
 */
static int open_regular(const char *path, uint64_t inode)
{
	int place = open(path, O_PATH | O_CLOEXEC), file = -1;
	struct stat status;
	char link[32];

	if (place < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	if (!fstat(place, &status) && S_ISREG(status.st_mode) && !(uint32_t)(status.st_ino ^ inode))
		file = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(place);
	return file;
}

/* The process's own link also serves containers and deleted files, but only while it lives. */
static int open_mapped(const struct mapping *mapping, pid_t pid)
{
	char link[80];
	int file;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	file = open_regular(link, mapping->inode);
	return file < 0 ? open_regular(mapping->path, mapping->inode) : file;
}

/* libdw would map the file, and a truncation would then be a SIGBUS. */
static int read_elf(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	GElf_Ehdr header;

	*elf = elf_begin(((struct elf_file *)*file)->descriptor, ELF_C_READ, NULL);
	/* libdw would try to relocate any other kind. */
	if (!gelf_getehdr(*elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
		elf_end(*elf);
		*elf = NULL;
	}
	return -1;
}

/* libdw's own search may ask a server on the network. */
static int find_no_debug_file(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static bool has_section(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	while (!elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name))
			return true;
	return false;
}

static void load(struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = { read_elf, find_no_debug_file };
	Dwfl *session = allocated(dwfl_begin(&callbacks));
	void **own_data;

	file->module = allocated(dwfl_report_module(session, file->name, 0, UINT64_MAX));
	dwfl_report_end(session, NULL, NULL);
	dwfl_module_info(file->module, &own_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*own_data = file;
	file->elf = dwfl_module_getelf(file->module, &file->bias);
	file->is_go = file->elf && has_section(file->elf, ".go.buildinfo");
}

struct elf_file *elf_file_of(struct mapping *mapping, pid_t pid)
{
	static void *files;
	const bool is_anonymous = !mapping->inode && mapping->path[0] != '[';
	const struct elf_file key = {
		mapping->device, mapping->inode, is_anonymous ? GENERATED_CODE : mapping->path,
		.descriptor = -1,
	};
	struct elf_file *file = mapping->file;

	if (file)
		return file;
	file = SET_ADD(&files, &key, by_identity);
	mapping->file = file;
	file->name = file->name ?: printable(file->path);
	/* The first process that had it may have exited too soon. */
	if (file->inode && file->descriptor < 0) {
		file->descriptor = open_mapped(mapping, pid);
		if (file->descriptor >= 0)
			load(file);
	}
	return file;
}

const char *file_name(const struct elf_file *file)
{
	return file->name;
}

/* The address that the file's own headers give to @offset. */
static bool find_address(const struct elf_file *file, uint64_t offset, GElf_Addr *address)
{
	GElf_Phdr segment;

	for (int i = 0; file->elf && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

/* In a stripped file, the nearest symbol without a size is seldom the function's. */
static const char *raw_symbol(const struct elf_file *file, uint64_t offset)
{
	const char *name = NULL;
	GElf_Addr address;
	GElf_Off distance;
	GElf_Sym symbol;

	if (find_address(file, offset, &address))
		name = dwfl_module_addrinfo(file->module, address + file->bias, &distance, &symbol,
					    NULL, NULL, NULL);
	return name && symbol.st_size ? name : "";
}

const char *symbol_in(const struct elf_file *file, uint64_t offset)
{
	return printable(strndupa(raw_symbol(file, offset), LONGEST_SYMBOL));
}

/* By its CFI. Code that has none is so only at the file's entry point. */
static bool is_outermost(const struct elf_file *file, GElf_Addr address)
{
	Dwarf_Op room[3], *operations;
	Dwarf_Frame *frame;
	bool is_undefined;
	GElf_Ehdr header;
	Dwarf_Addr bias;
	size_t count;

	if (dwarf_cfi_addrframe(dwfl_module_eh_cfi(file->module, &bias), address, &frame))
		return gelf_getehdr(file->elf, &header) && header.e_entry &&
		       address - header.e_entry < ENTRY_SIZE;
	is_undefined = !dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room,
					     &operations, &count) && !count && operations;
	free(frame);
	return is_undefined;
}

/* A goroutine returns to just after the first instruction of runtime.goexit: nop, call, nop. */
static bool is_goexit(const struct elf_file *file, uint64_t offset)
{
	uint32_t words[3];
	uint8_t bytes[7];

	if (IS_ARM64)
		return READ_AT(file, words, offset & -4) &&
		       words[0] == A64_GO_NOP && A64_IS_BL(words[1]) && words[2] == A64_GO_NOP;
	return READ_AT(file, bytes, offset) &&
	       bytes[0] == X86_NOP && bytes[1] == X86_CALL && bytes[6] == X86_NOP;
}

/* Go has no CFI, and its scheduler begins a stack anew in each of these. */
static bool begins_go_stack(const struct elf_file *file, uint64_t offset)
{
	static const char *const roots[] = {
		"runtime.goexit", "runtime.mstart", "runtime.mcall", "runtime.morestack",
		"runtime.rt0_go", "runtime.clone",
	};
	const char *symbol = raw_symbol(file, offset);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		const size_t length = strlen(roots[i]);

		if (!strncmp(symbol, roots[i], length) &&
		    (!symbol[length] || !strcmp(symbol + length, ".abi0")))
			return true;
	}
	return !*symbol && is_goexit(file, offset);
}

bool begins_thread(struct elf_file *file, uint64_t offset)
{
	const struct known_place key = { offset };
	struct known_place *place = SET_ADD(&file->places, &key, by_offset);
	GElf_Addr address;

	if (!place->is_judged && find_address(file, offset, &address)) {
		place->begins_thread = is_outermost(file, address) ||
				       (file->is_go && begins_go_stack(file, offset));
		place->is_judged = true;
	}
	return place->begins_thread;
}

bool may_follow_call(const struct elf_file *file, uint64_t offset)
{
	uint8_t bytes[X86_LONGEST_CALL];
	const uint8_t *end = bytes + sizeof(bytes);
	uint32_t word;

	if (!READ_AT(file, bytes, offset - sizeof(bytes)))
		return true;
	memcpy(&word, end - sizeof(word), sizeof(word));
	if (IS_ARM64)
		return A64_IS_BL(word) || A64_IS_BLR(word);
	/* An indirect call is ff /2, with up to five more bytes. */
	for (const uint8_t *start = bytes; start < end - 1; start++)
		if (start[0] == 0xff && (start[1] >> 3 & 7) == 2)
			return true;
	return end[-5] == X86_CALL;
}
