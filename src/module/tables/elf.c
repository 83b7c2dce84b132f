// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the headers of an ELF file. The program headers must be sound, as the file runs by them.
 * The section headers need not exist or make sense: they only add what they can.
 */
#include <linux/kernel.h>
#include <linux/string.h>

#include <arch/dwarf.h>
#include <callchain_fix/elf_file.h>

/* The field of a union of the two classes' structures. */
#define FIELD(job, header, name) (is_class_32(job) ? (header).of32.name : (header).of64.name)
#define SIZE_OF(job, header) (is_class_32(job) ? sizeof((header).of32) : sizeof((header).of64))

union file_header {
	Elf32_Ehdr of32;
	Elf64_Ehdr of64;
};

union program_header {
	Elf32_Phdr of32;
	Elf64_Phdr of64;
};

union section_header {
	Elf32_Shdr of32;
	Elf64_Shdr of64;
};

static bool is_class_32(const struct table_job *job)
{
	return job->address_size == 4;
}

struct extent loaded_at(const struct elf_file *elf, u64 address, u64 size, bool must_be_text)
{
	unsigned int i;

	for (i = 0; i < elf->segment_count; i++) {
		const struct extent *segment = &elf->segments[i].extent;
		u64 into = address - segment->address;

		if (into < segment->size && (elf->segments[i].executable || !must_be_text))
			return (struct extent){
				.address = address,
				.offset = segment->offset + into,
				.size = min(size, segment->size - into),
			};
	}
	return (struct extent){};
}

static bool read_file_header(struct file_reader *reader, union file_header *header)
{
	const u8 *ident = header->of32.e_ident;
	struct table_job *job = reader->job;

	reader_seek(reader, 0, sizeof(*header));
	read_bytes(reader, header, sizeof(*header));
	job->address_size = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	job->word_size = word_size_of_machine(header->of32.e_machine, job->address_size);
	if (reader->overrun || memcmp(ident, ELFMAG, SELFMAG) || ident[EI_DATA] != ELFDATA2LSB ||
	    (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
	    (header->of32.e_type != ET_EXEC && header->of32.e_type != ET_DYN) || !job->word_size)
		return refuse(job, REFUSED_NO_UNWIND_DATA);
	return true;
}

static bool add_segment(struct elf_file *elf, struct table_job *job,
			const union program_header *header)
{
	u64 offset = FIELD(job, *header, p_offset), size = FIELD(job, *header, p_filesz);
	bool executable = FIELD(job, *header, p_flags) & PF_X;

	if (!size)
		return true;
	if (offset > job->file_size || size > job->file_size - offset)
		return refuse(job, REFUSED_MALFORMED);
	if (elf->segment_count == MAX_SEGMENTS || (executable && offset + size > MAX_FILE_OFFSET))
		return refuse(job, REFUSED_TOO_LARGE);
	/* Data may go on beyond the limit. */
	if (offset >= MAX_FILE_OFFSET)
		return true;
	elf->segments[elf->segment_count].executable = executable;
	elf->segments[elf->segment_count++].extent = (struct extent){
		.address = FIELD(job, *header, p_vaddr),
		.offset = offset,
		.size = min(size, MAX_FILE_OFFSET - offset),
	};
	return true;
}

static bool measure_text(struct elf_file *elf, struct table_job *job)
{
	u32 start = U32_MAX, end = 0;
	unsigned int i;

	for (i = 0; i < elf->segment_count; i++) {
		const struct extent *segment = &elf->segments[i].extent;

		if (!elf->segments[i].executable)
			continue;
		start = min(start, segment->offset);
		end = max(end, segment->offset + segment->size);
	}
	if (!end)
		return refuse(job, REFUSED_NO_UNWIND_DATA);
	elf->text_size = end - start;
	return elf->text_size <= MAX_TEXT_SIZE || refuse(job, REFUSED_TOO_LARGE);
}

static bool read_segments(struct elf_file *elf, struct file_reader *reader,
			  const union file_header *file)
{
	struct table_job *job = reader->job;
	unsigned int count = FIELD(job, *file, e_phnum);
	u64 hdr_address = 0, hdr_size = 0;
	union program_header header;
	size_t size = SIZE_OF(job, header);

	if (count && FIELD(job, *file, e_phentsize) != size)
		return refuse(job, REFUSED_MALFORMED);
	elf->header_size = SIZE_OF(job, *file);
	if (FIELD(job, *file, e_phoff) == elf->header_size)
		elf->header_size += count * size;

	reader_seek(reader, FIELD(job, *file, e_phoff), count * size);
	while (count--) {
		read_bytes(reader, &header, size);
		if (reader->overrun)
			return refuse(job, REFUSED_MALFORMED);
		if (header.of32.p_type == PT_LOAD && !add_segment(elf, job, &header))
			return false;
		if (header.of32.p_type == PT_GNU_EH_FRAME) {
			hdr_address = FIELD(job, header, p_vaddr);
			hdr_size = FIELD(job, header, p_filesz);
		}
	}
	elf->eh_frame_hdr = loaded_at(elf, hdr_address, hdr_size, false);
	return measure_text(elf, job);
}

static bool read_section_header(struct file_reader *reader, const union file_header *file,
				unsigned int number, union section_header *header)
{
	struct table_job *job = reader->job;
	size_t size = SIZE_OF(job, *header);

	reader_seek(reader, FIELD(job, *file, e_shoff) + number * size, size);
	read_bytes(reader, header, size);
	return !reader->overrun;
}

static void add_code(struct elf_file *elf, struct extent code)
{
	if (!code.size)
		return;
	elf->code_start = elf->code_end ? min(elf->code_start, code.offset) : code.offset;
	elf->code_end = max(elf->code_end, code.offset + code.size);
}

static void add_section(struct elf_file *elf, struct file_reader *names, u64 address, u64 size)
{
	char name[sizeof(".data.rel.ro.gopclntab")] = {};
	unsigned int i;

	for (i = 0; i < sizeof(name); i++) {
		name[i] = read_byte(names);
		if (!name[i])
			break;
	}
	if (i == sizeof(name) || names->overrun)
		return;
	if (!strcmp(name, ".eh_frame") && !elf->eh_frame.size)
		elf->eh_frame = loaded_at(elf, address, size, false);
	if (!strcmp(name, ".gopclntab") || !strcmp(name, ".data.rel.ro.gopclntab"))
		elf->pclntab = loaded_at(elf, address, size, false);
	if (!strcmp(name, ".data.rel.ro"))
		elf->relocated_data = loaded_at(elf, address, size, false);
	elf->is_go |= !strcmp(name, ".go.buildinfo");
	if (!strcmp(name, ".init"))
		elf->init = loaded_at(elf, address, size, true);
	if (!strcmp(name, ".fini"))
		elf->fini = loaded_at(elf, address, size, true);
	if (elf->plt_count < MAX_PLTS && (!strcmp(name, ".plt") || !strcmp(name, ".plt.got") ||
					  !strcmp(name, ".plt.sec") || !strcmp(name, ".iplt")))
		elf->plts[elf->plt_count++] = loaded_at(elf, address, size, true);
}

static void read_sections(struct elf_file *elf, struct file_reader *reader,
			  struct file_reader *names, const union file_header *file)
{
	struct table_job *job = reader->job;
	unsigned int i, count = FIELD(job, *file, e_shnum);
	unsigned int names_number = FIELD(job, *file, e_shstrndx);
	union section_header header;
	u64 names_offset;

	if (!names_number || names_number >= count || FIELD(job, *file, e_shoff) > job->file_size ||
	    FIELD(job, *file, e_shentsize) != SIZE_OF(job, header) ||
	    !read_section_header(reader, file, names_number, &header))
		return;
	names_offset = FIELD(job, header, sh_offset);

	for (i = 1; i < count && read_section_header(reader, file, i, &header); i++) {
		u64 address = FIELD(job, header, sh_addr), size = FIELD(job, header, sh_size);
		u64 flags = FIELD(job, header, sh_flags);

		if (!(flags & SHF_ALLOC) || header.of32.sh_type == SHT_NOBITS)
			continue;
		if (flags & SHF_EXECINSTR)
			add_code(elf, loaded_at(elf, address, size, true));
		reader_seek(names, names_offset + header.of32.sh_name, U32_MAX);
		add_section(elf, names, address, size);
	}
}

bool read_elf_file(struct elf_file *elf, struct file_reader *reader, struct file_reader *names)
{
	union file_header header;

	if (!read_file_header(reader, &header) || !read_segments(elf, reader, &header))
		return false;
	read_sections(elf, reader, names, &header);
	if (!elf->code_end)
		elf->code_end = MAX_FILE_OFFSET;
	return !refused(reader->job);
}
