// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the FDEs of a file, and their CIEs. Like the C++ runtime, it takes the FDEs that the table
 * of .eh_frame_hdr lists; without that table, all of .eh_frame. Either way it moves only forwards,
 * so no byte belongs to two FDEs, and a CIE is short. That keeps the work linear.
 */
#include <linux/bitops.h>
#include <linux/kernel.h>

#include <callchain_fix/cfi.h>

enum {
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_uleb128 = 0x01,
	DW_EH_PE_udata2 = 0x02,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_udata8 = 0x04,
	DW_EH_PE_signed = 0x08,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_datarel = 0x30,
	DW_EH_PE_aligned = 0x50,
	DW_EH_PE_omit = 0xff,
};

#define FORMAT_MASK 0x0f
#define HAS_LONG_LENGTH 0xffffffff
#define MAX_ALIGNMENT_FACTOR 0xffff

/* Reads the number that an @encoding stores. An unknown format counts as an overrun. */
static u64 read_encoded(struct file_reader *reader, u8 encoding, u64 bias)
{
	unsigned int size = reader->job->address_size, format = encoding & (DW_EH_PE_signed - 1);
	u64 value;

	if (encoding == DW_EH_PE_aligned)
		reader_skip(reader, -(reader_offset(reader) + bias) & (size - 1));
	if (format == DW_EH_PE_uleb128)
		return read_leb128(reader, encoding & DW_EH_PE_signed);
	if (format > DW_EH_PE_udata8) {
		reader->overrun = true;
		return 0;
	}
	if (format != DW_EH_PE_absptr)
		size = 2 << (format - DW_EH_PE_udata2);
	value = read_unsigned(reader, size);
	return encoding & DW_EH_PE_signed ? sign_extend64(value, size * BITS_PER_BYTE - 1) : value;
}

static u64 wrap_address(const struct table_job *job, u64 address)
{
	return job->address_size == 4 ? (u32)address : address;
}

bool read_pointer(struct file_reader *reader, u8 encoding, u64 bias, u64 *pointer)
{
	u64 here = reader_offset(reader) + bias, value = read_encoded(reader, encoding, bias);
	unsigned int relation = encoding & ~FORMAT_MASK;

	*pointer = wrap_address(reader->job, relation == DW_EH_PE_pcrel ? here + value : value);
	return value && (!relation || relation == DW_EH_PE_pcrel || encoding == DW_EH_PE_aligned);
}

/* Limits @reader to the contents of the record at @offset. They are empty for a terminator. */
static bool open_record(struct file_reader *reader, u32 offset, struct extent within)
{
	u32 into = offset - within.offset;
	u64 length;

	reader_seek(reader, offset, into < within.size ? within.size - into : 0);
	length = read_unsigned(reader, sizeof(u32));
	if (length == HAS_LONG_LENGTH)
		length = read_unsigned(reader, sizeof(u64));
	if (reader->overrun || length > reader_left(reader))
		return refuse(reader->job, REFUSED_MALFORMED);
	reader_seek(reader, reader_offset(reader), length);
	return true;
}

/* An FDE's addresses are looked for in each segment. */
static bool take_record_steps(struct table_parser *parser)
{
	return take_steps(&parser->job, 4 + parser->elf.segment_count / 2);
}

/* Counts the open record of @reader towards the limit on all that is run. */
static bool count_record(struct table_parser *parser, const struct file_reader *reader)
{
	parser->record_bytes += sizeof(u32) + reader_left(reader);
	return parser->record_bytes <= MAX_EH_FRAME_SIZE || refuse(&parser->job, REFUSED_TOO_LARGE);
}

static bool read_augmentation(struct file_reader *reader, struct cie *cie, const char *letters,
			      u64 bias)
{
	u64 size, end;

	if (*letters == 'z') {
		cie->has_augmentation_data = true;
		letters++;
	}
	size = cie->has_augmentation_data ? read_uleb128(reader) : 0;
	end = reader_offset(reader) + size;
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = read_byte(reader);
		else if (*letters == 'L')
			read_byte(reader);
		else if (*letters == 'P')
			read_encoded(reader, read_byte(reader), bias);
		else if (*letters == 'S')
			cie->signal_frame = true;
		/* arm64's second signing key and its tagged stacks change no rule. */
		else if (*letters != 'B' && *letters != 'G')
			return false;
	}
	reader_skip(reader, end - reader_offset(reader));
	return !reader->overrun;
}

/* @reader stands after the CIE's id. */
static bool understand_cie(struct cfi_machine *machine, struct file_reader *reader, struct cie *cie)
{
	unsigned int i, version = read_byte(reader);
	u64 code_alignment, return_column;
	s64 data_alignment;
	char letters[8];

	if (reader_left(reader) > MAX_CIE_SIZE || (version != 1 && version != 3 && version != 4))
		return false;
	for (i = 0; i < sizeof(letters); i++) {
		letters[i] = read_byte(reader);
		if (!letters[i])
			break;
	}
	if (i == sizeof(letters))
		return false;
	/* The size of an address, and that of a segment selector. */
	if (version == 4 && read_unsigned(reader, 2) != reader->job->address_size)
		return false;
	code_alignment = read_uleb128(reader);
	data_alignment = read_sleb128(reader);
	return_column = version == 1 ? read_byte(reader) : read_uleb128(reader);
	if (code_alignment > MAX_ALIGNMENT_FACTOR || data_alignment > MAX_ALIGNMENT_FACTOR ||
	    data_alignment < -MAX_ALIGNMENT_FACTOR || return_column > U32_MAX)
		return false;
	cie->code_alignment = code_alignment;
	cie->data_alignment = data_alignment;
	cie->return_column = return_column;
	return read_augmentation(reader, cie, letters, machine->bias) &&
	       run_cie(machine, reader, cie);
}

/* NULL with a refusal. @offset is not 0. */
static const struct cie *find_cie(struct table_parser *parser, u32 offset, struct extent within)
{
	struct file_reader *reader = &parser->side_reader;
	struct cie *cie;

	for (cie = parser->cies; cie < parser->cies + CACHED_CIES; cie++)
		if (cie->offset == offset)
			return cie;

	if (!open_record(reader, offset, within) || !count_record(parser, reader) ||
	    !take_steps(&parser->job, min_t(u64, reader_left(reader), MAX_CIE_SIZE)))
		return NULL;
	if (read_unsigned(reader, sizeof(u32)) || reader->overrun) {
		refuse(&parser->job, REFUSED_MALFORMED);
		return NULL;
	}
	cie = &parser->cies[parser->cies_read++ % CACHED_CIES];
	*cie = (struct cie){ .offset = offset };
	cie->understood = understand_cie(&parser->machine, reader, cie);
	return cie;
}

/* Runs the open record, which lies @within a section or segment. Returns whether it is an FDE. */
static bool read_record(struct table_parser *parser, struct extent within)
{
	struct file_reader *reader = &parser->reader;
	u32 here = reader_offset(reader), back = read_unsigned(reader, sizeof(u32));
	u64 start, size, bias = within.address - within.offset;
	const struct cie *cie;
	struct extent code;
	bool has_start;

	if (reader->overrun || back >= here)
		return refuse(&parser->job, REFUSED_MALFORMED);
	if (!back)
		return false;
	parser->machine.bias = bias;
	cie = find_cie(parser, here - back, within);
	if (!cie || !cie->understood)
		return true;

	has_start = read_pointer(reader, cie->pointer_encoding, bias, &start);
	size = read_encoded(reader, cie->pointer_encoding & FORMAT_MASK, bias);
	if (cie->has_augmentation_data)
		reader_skip(reader, read_uleb128(reader));
	if (reader->overrun)
		return refuse(&parser->job, REFUSED_MALFORMED);

	/* Linkers leave the FDEs of discarded code with a null pointer, or at the address 0. */
	code = loaded_at(&parser->elf, start, size, true);
	if (has_start && code.size && code.offset >= parser->elf.header_size)
		run_fde(&parser->machine, reader, cie, code);
	return true;
}

/* @section may also be the rest of a segment, in which a terminator ends the records. */
static void read_all_records(struct table_parser *parser, struct extent section, bool is_exact)
{
	u32 offset = section.offset, end = section.offset + section.size, fdes = 0;
	struct file_reader *reader = &parser->reader;
	struct table_job *job = &parser->job;

	if (is_exact && section.size > MAX_EH_FRAME_SIZE)
		refuse(job, REFUSED_TOO_LARGE);
	/* No record fits into the last 4 bytes. */
	while (end - offset > sizeof(u32) && take_record_steps(parser) &&
	       open_record(reader, offset, section)) {
		offset = reader->end;
		if (reader_at_end(reader) && !is_exact)
			return;
		if (count_record(parser, reader) && !reader_at_end(reader) &&
		    read_record(parser, section) && ++fdes > MAX_FDES)
			refuse(job, REFUSED_TOO_LARGE);
	}
}

/* The segment that holds @offset. */
static struct extent segment_around(const struct elf_file *elf, u32 offset)
{
	unsigned int i;

	for (i = 0; i < elf->segment_count; i++)
		if (offset - elf->segments[i].extent.offset < elf->segments[i].extent.size)
			return elf->segments[i].extent;
	return (struct extent){};
}

/* The keys of @fdes are their offsets, in rising order. */
static void read_listed_records(struct table_parser *parser, struct node_list fdes)
{
	struct file_reader *reader = &parser->reader;
	struct table_draft *draft = &parser->draft;
	struct table_job *job = &parser->job;
	u32 node, offset, previous = 0, end = 0;
	struct extent segment;

	for (node = fdes.first; node && take_record_steps(parser); node = node_after(draft, node)) {
		offset = node_key(draft, node);
		if (end && offset == previous)
			continue;
		segment = segment_around(&parser->elf, offset);
		if (offset < end || !open_record(reader, offset, segment)) {
			refuse(job, REFUSED_MALFORMED);
			return;
		}
		previous = offset;
		end = reader->end;
		if (count_record(parser, reader) && !read_record(parser, segment))
			refuse(job, REFUSED_MALFORMED);
	}
}

/* In .eh_frame_hdr, a pointer can also be relative to that section. 0 if it cannot be read. */
static u64 read_hdr_pointer(struct table_parser *parser, u8 encoding)
{
	struct extent hdr = parser->elf.eh_frame_hdr;
	struct file_reader *reader = &parser->reader;
	u64 pointer;

	if (encoding == DW_EH_PE_omit)
		return 0;
	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_datarel)
		return wrap_address(&parser->job, hdr.address + read_encoded(reader, encoding, 0));
	return read_pointer(reader, encoding, hdr.address - hdr.offset, &pointer) ? pointer : 0;
}

static void read_hdr_table(struct table_parser *parser, u64 count, u8 encoding)
{
	struct table_job *job = &parser->job;
	struct node_list fdes = {};
	struct extent fde;

	if (count > MAX_FDES || parser->elf.eh_frame.size > MAX_EH_FRAME_SIZE)
		refuse(job, REFUSED_TOO_LARGE);
	while (count-- && take_record_steps(parser)) {
		/* The FDE itself says where its code begins. */
		read_hdr_pointer(parser, encoding);
		fde = loaded_at(&parser->elf, read_hdr_pointer(parser, encoding), 1, false);
		if (parser->reader.overrun || !fde.size)
			refuse(job, REFUSED_MALFORMED);
		append_node(&parser->draft, &fdes, fde.offset);
	}
	sort_nodes(&parser->draft, &fdes);
	read_listed_records(parser, fdes);
}

void read_eh_frame(struct table_parser *parser)
{
	struct file_reader *reader = &parser->reader;
	const struct elf_file *elf = &parser->elf;
	u64 address = 0, count = 0;
	struct {
		u8 version, address_encoding, count_encoding, table_encoding;
	} hdr;

	reader_seek(reader, elf->eh_frame_hdr.offset, elf->eh_frame_hdr.size);
	read_bytes(reader, &hdr, sizeof(hdr));
	if (hdr.version == 1) {
		address = read_hdr_pointer(parser, hdr.address_encoding);
		if (hdr.table_encoding != DW_EH_PE_omit)
			count = read_hdr_pointer(parser, hdr.count_encoding);
	}

	if (count)
		read_hdr_table(parser, count, hdr.table_encoding);
	else if (elf->eh_frame.size)
		read_all_records(parser, elf->eh_frame, true);
	else if (address)
		read_all_records(parser, loaded_at(elf, address, U32_MAX, false), false);
	else if (elf->eh_frame_hdr.size && hdr.version != 1)
		refuse(&parser->job, REFUSED_MALFORMED);
}
