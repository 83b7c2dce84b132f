/* SPDX-License-Identifier: GPL-2.0-only */
/* Where an ELF file has its text and its unwind data. */
#ifndef CALLCHAIN_FIX_ELF_FILE_H
#define CALLCHAIN_FIX_ELF_FILE_H

#include <callchain_fix/file_reader.h>

/* .plt, .plt.got, .plt.sec and .iplt */
#define MAX_PLTS 4

/* Bytes of the file, and their address before relocation. Absent if @size is 0. */
struct extent {
	u64 address;
	u32 offset, size;
};

struct elf_file {
	struct extent eh_frame_hdr, eh_frame, plts[MAX_PLTS], init, fini;
	/* In a file of Go, the second may hold the first, which then has no section of its own. */
	struct extent pclntab, relocated_data;
	bool is_go;
	unsigned int plt_count, segment_count;
	/* From the first executable byte of the file to the last. */
	u32 text_size;
	/* The same by the sections, if any, as an executable segment can also hold data. */
	u32 code_start, code_end;
	u32 header_size;
	struct {
		struct extent extent;
		bool executable;
	} segments[MAX_SEGMENTS];
};

/* @elf starts cleared. Also sets the job's two sizes. */
bool read_elf_file(struct elf_file *elf, struct file_reader *reader, struct file_reader *names);
/* What is loaded at @address, up to @size bytes or the end of its segment. */
struct extent loaded_at(const struct elf_file *elf, u64 address, u64 size, bool must_be_text);

#endif
