/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that processes have mapped, and what they say of a place in their code. */
#ifndef ELF_FILES_H
#define ELF_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct elf_file;

/* An executable range of a process. */
struct mapping {
	uint64_t start, end, offset;
	/* The inode is 0 for code that is no file's. */
	uint64_t device, inode;
	const char *path;
	/* A later mapping hides an earlier one, and a forked child shares its parent's. */
	struct mapping *earlier;
	/* NULL until elf_file_of() is asked. */
	struct elf_file *file;
};

/* Of a file that cannot be read, or of generated code, only the name is known. */
struct elf_file *elf_file_of(struct mapping *mapping, pid_t pid);

/* Both are printable. The symbol is "" if there is none. */
const char *file_name(const struct elf_file *file);
const char *symbol_in(const struct elf_file *file, uint64_t offset);

/* Whether the code at @offset in the file is that of a thread's outermost function. */
bool begins_thread(struct elf_file *file, uint64_t offset);
/* Unless the file shows that no call ends at @offset. */
bool may_follow_call(const struct elf_file *file, uint64_t offset);

#endif
