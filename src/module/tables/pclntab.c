// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes rules from Go's pclntab, which a stripped file keeps. It does not say where the frame
 * pointer is saved, nor in every release where the text begins, so the code is asked for both.
 * Functions ascend and each row covers a byte, so the work is linear in the text.
 */
#include <linux/kernel.h>

#include <callchain_fix/pclntab.h>

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1
#define HEADER_ALIGNMENT 4
/* Before the table. lld leaves zeroes where a pointer will be relocated. */
#define MAX_ZEROES (16U << 20)
/* The words of the header, after its first 8 bytes. */
enum { FUNCTION_COUNT, NAMES_AT = 3, SIZES_AT = 6, FUNCTIONS_AT, HEADER_WORDS };
/* In a function's record. Go 1.20 has a line number before the flags. */
#define SIZES_OFFSET 16
#define FLAGS_OFFSET 37
#define BEGINS_STACK BIT(0)
#define WRITES_SP BIT(1)
#define IS_ASSEMBLY BIT(2)

#define FUNCTION_ALIGNMENT 16
#define MAX_FALSE_STARTS 4096
#define LARGEST_FRAME (1 << 28)
/* At least the last instruction of an epilogue, before which sp is right again. */
#define EPILOGUE_TAIL 4U

struct function {
	/* From the start of the text. */
	u32 offset, end;
	u8 flags;
	/* The last row that was read: the frame has @size up to @row_end. */
	u32 row_end;
	s32 size;
};

static bool read_header(struct pclntab *table, u64 offset, u64 end)
{
	struct file_reader *reader = &table->functions;
	const unsigned int word = reader->job->address_size;
	u64 words[HEADER_WORDS];
	u32 magic, i;

	reader_seek(reader, offset, end - offset);
	magic = read_unsigned(reader, sizeof(u32));
	if ((magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20) || read_unsigned(reader, 2))
		return false;
	table->instruction_size = read_byte(reader);
	if (table->instruction_size != BREAKPOINT_SIZE || read_byte(reader) != word)
		return false;
	for (i = 0; i < HEADER_WORDS; i++)
		words[i] = read_unsigned(reader, word);
	if (reader->overrun || !words[FUNCTION_COUNT] || words[NAMES_AT] >= words[SIZES_AT] ||
	    words[SIZES_AT] >= words[FUNCTIONS_AT] || words[FUNCTIONS_AT] >= end - offset)
		return false;
	if (words[FUNCTION_COUNT] > MAX_FDES)
		return refuse(reader->job, REFUSED_TOO_LARGE);

	table->function_count = words[FUNCTION_COUNT];
	table->sizes_at = offset + words[SIZES_AT];
	table->functions_at = offset + words[FUNCTIONS_AT];
	table->end = end;
	table->flags_at = FLAGS_OFFSET + (magic == MAGIC_OF_1_20 ? sizeof(u32) : 0);
	/* After the last function's pair of words comes the end of the text. */
	reader_seek(reader, table->functions_at + table->function_count * 2 * sizeof(u32),
		    sizeof(u32));
	table->text_size = read_unsigned(reader, sizeof(u32));
	return table->text_size && table->text_size <= table->elf->text_size;
}

/* A C linker merges it with other data in a position-independent file. */
static bool find_header(struct pclntab *table)
{
	const struct elf_file *elf = table->elf;
	const struct extent data = elf->pclntab.size ? elf->pclntab : elf->relocated_data;
	const u64 end = (u64)data.offset + data.size;
	struct table_job *job = table->draft->job;
	bool found = false;
	u64 at;

	if (elf->pclntab.size)
		return read_header(table, data.offset, end);
	if (!elf->is_go)
		return false;
	source_allow_zeroes(job->source, MAX_ZEROES / READER_WINDOW);
	for (at = data.offset; !found && at < end && take_steps(job, 1); at += HEADER_ALIGNMENT)
		found = read_header(table, at, end);
	/* The table's own offsets could scatter the reads, and each would start a readahead. */
	source_allow_zeroes(job->source, 0);
	return found;
}

static void seek_in_table(const struct pclntab *table, struct file_reader *reader, u64 offset)
{
	reader_seek(reader, offset, offset < table->end ? table->end - offset : 0);
}

/* Each row is a change of the size, with its sign in the lowest bit, and a length. */
static bool read_row(struct pclntab *table, struct function *function)
{
	const u32 change = read_uleb128(&table->sizes);
	const u64 length = (u64)(u32)read_uleb128(&table->sizes) * table->instruction_size;

	if (!change || !length || length > function->end - function->row_end ||
	    table->sizes.overrun || !take_steps(table->draft->job, 1))
		return false;
	function->size = (u32)function->size + (change & 1 ? ~(change >> 1) : change >> 1);
	function->row_end += length;
	return true;
}

/* Reads the first row too. Without one, @function->row_end stays its offset. */
static bool open_function(struct pclntab *table, u32 index, struct function *function)
{
	u32 record, sizes;

	seek_in_table(table, &table->functions, table->functions_at + index * 2 * sizeof(u32));
	function->offset = read_unsigned(&table->functions, sizeof(u32));
	record = read_unsigned(&table->functions, sizeof(u32));
	function->end = read_unsigned(&table->functions, sizeof(u32));
	seek_in_table(table, &table->records, table->functions_at + record + SIZES_OFFSET);
	sizes = read_unsigned(&table->records, sizeof(u32));
	reader_skip(&table->records, table->flags_at - SIZES_OFFSET - sizeof(u32));
	function->flags = read_byte(&table->records);
	if (table->functions.overrun || table->records.overrun ||
	    function->offset > function->end || function->end > table->text_size ||
	    !take_steps(table->draft->job, 8))
		return false;

	function->size = -1;
	function->row_end = function->offset;
	seek_in_table(table, &table->sizes, table->sizes_at + sizes);
	if (sizes && read_row(table, function) && function->size)
		function->row_end = function->offset;
	return true;
}

static struct go_prologue prologue_at(struct pclntab *table, u64 offset, u32 size)
{
	struct go_code code;

	reader_seek(&table->code, offset - sizeof(code.before), sizeof(code));
	read_bytes(&table->code, &code, sizeof(code));
	if (size >= LARGEST_FRAME)
		return (struct go_prologue){};
	return read_go_prologue(&code, size, table->draft->job->word_size);
}

static bool choose_probes(struct pclntab *table)
{
	struct function function;
	u32 index, count = 0, place;

	for (index = 0; index < table->function_count && count < GO_PROBES; index++) {
		if (!open_function(table, index, &function))
			return false;
		place = function.row_end;
		if (place == function.offset || function.flags || !read_row(table, &function))
			continue;
		table->probes[count].offset = place;
		table->probes[count++].size = function.size;
	}
	return count == GO_PROBES;
}

static bool find_text(struct pclntab *table)
{
	const struct elf_file *elf = table->elf;
	const u64 end = min_t(u64, elf->code_end, table->draft->job->file_size);
	unsigned int false_starts = 0, i;
	u64 at;

	for (at = round_up((u64)elf->code_start, FUNCTION_ALIGNMENT);
	     at + table->text_size <= end && false_starts < MAX_FALSE_STARTS &&
	     take_steps(table->draft->job, 4); at += FUNCTION_ALIGNMENT) {
		for (i = 0; prologue_at(table, at + table->probes[i].offset,
					table->probes[i].size).is_known; i++) {
			table->text_at = at;
			if (i == GO_PROBES - 1)
				return true;
		}
		false_starts += !!i;
	}
	return false;
}

/* @frame_size is what the prologue has first taken. */
static unsigned int rule_from_sp(struct table_draft *draft, s32 size, s32 frame_size, bool has_fp)
{
	const s32 word = draft->job->word_size;
	const s32 return_offset = HAS_LINK_REGISTER ? -frame_size : -word;
	struct unusual_rule rule = {
		.cfa = register_plus(GPR_SP, size + (HAS_LINK_REGISTER ? 0 : word)),
		.sp = register_plus(GPR_CFA, 0),
		.return_address = word_at(register_plus(GPR_CFA, return_offset)),
		.fp = word_at(register_plus(GPR_CFA, return_offset - word)),
		.base = register_plus(GPR_BASE, 0),
	};

	if (size < 0 || size >= LARGEST_FRAME || (HAS_LINK_REGISTER && size && size != frame_size))
		return NO_RULE_NUMBER;
	if (!size || !has_fp)
		rule.fp = register_plus(GPR_FP, 0);
	if (!size && HAS_LINK_REGISTER)
		rule.return_address = register_plus(GPR_LINK, 0);
	return number_of_rule(draft, &rule);
}

/* The frame pointer outlasts a switch of stacks. Only on x86-64 does a record give the CFA. */
static unsigned int rule_across_stacks(struct table_draft *draft)
{
	const struct table_rule record = { 2 * sizeof(u64), TABLE_RECORD, 1, 2 };

	if (HAS_LINK_REGISTER || draft->job->word_size != sizeof(u64))
		return NO_RULE_NUMBER;
	return number_of_plain_rule(draft, record);
}

/* Adds a row from *@offset up to @end, if that is further. */
static void add_row_to(struct table_draft *draft, u32 *offset, u32 end, unsigned int rule)
{
	if (end <= *offset)
		return;
	add_row(draft, end - *offset, rule);
	*offset = end;
}

/* @function stands on its second row, which begins at @lowered. */
static void add_frame_rows(struct pclntab *table, struct function *function, u32 lowered,
			   struct go_prologue prologue)
{
	struct table_draft *draft = table->draft;
	const s32 frame_size = function->size;
	u32 offset = function->offset;
	bool has_more = true;

	add_row_to(draft, &offset, lowered, rule_from_sp(draft, 0, 0, false));
	add_row_to(draft, &offset, min(lowered + prologue.saved_after, function->row_end),
		   rule_from_sp(draft, frame_size, frame_size, false));
	while (has_more) {
		const u32 end = function->row_end;
		const s32 size = function->size;
		const unsigned int rule = rule_from_sp(draft, size, frame_size, prologue.saves_fp);

		has_more = read_row(table, function);
		if (function->flags & WRITES_SP && size) {
			const u32 tail = has_more && !function->size ? min(end, EPILOGUE_TAIL) : 0;

			add_row_to(draft, &offset, min(lowered + prologue.set_after, end), rule);
			add_row_to(draft, &offset, end - tail, rule_across_stacks(draft));
		}
		add_row_to(draft, &offset, end, rule);
	}
}

/* Returns false if the code is not what the table describes. */
static bool add_function(struct pclntab *table, struct function *function)
{
	const struct table_rule outermost = { OUTERMOST_WITHOUT_CALL, TABLE_OUTERMOST };
	const u32 lowered = function->row_end, size = function->end - function->offset;
	struct table_draft *draft = table->draft;
	struct go_prologue prologue = {};
	const bool has_frame = read_row(table, function);

	if (has_frame)
		prologue = prologue_at(table, table->text_at + lowered, function->size);
	if (has_frame && !prologue.is_known && !(function->flags & IS_ASSEMBLY))
		return false;

	begin_span(draft, table->text_at + function->offset);
	/* A signal's handler is marked so too, but has a record, and a caller. */
	if (function->flags & BEGINS_STACK && !prologue.saves_fp)
		add_row(draft, size, number_of_plain_rule(draft, outermost));
	else if (function->flags & WRITES_SP && !prologue.saves_fp)
		add_row(draft, size, rule_across_stacks(draft));
	else if (!has_frame)
		add_row(draft, size, rule_from_sp(draft, 0, 0, false));
	else if (prologue.is_known || !HAS_LINK_REGISTER)
		add_frame_rows(table, function, lowered, prologue);
	end_span(draft);
	return true;
}

void read_pclntab(struct pclntab *table, struct table_draft *draft, const struct elf_file *elf)
{
	struct function function;
	u32 index, end = 0;

	table->draft = draft;
	table->elf = elf;
	reader_init(&table->functions, draft->job);
	reader_init(&table->records, draft->job);
	reader_init(&table->sizes, draft->job);
	reader_init(&table->code, draft->job);
	if (!find_header(table) || !choose_probes(table) || !find_text(table))
		return;
	for (index = 0; index < table->function_count; index++) {
		/* The file may change while it is read. */
		if (!open_function(table, index, &function) || function.offset < end ||
		    (function.row_end != function.offset && !add_function(table, &function)))
			return;
		end = function.end;
	}
}
