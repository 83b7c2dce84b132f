// SPDX-License-Identifier: GPL-2.0-only
/*
 * The steps from an ELF file to its table. The work is linear in the bytes that are read, apart
 * from two bounded parts: a word for each bucket of text, and the rows of a PLT's expression.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include <callchain_fix/cfi.h>

/* A longer one is left to its CFI. */
#define MAX_PLT_SIZE (16U << 20)

/* These spans come first, so each one stands in for the linker's FDE of the same offset. */
static void read_plts(struct table_parser *parser)
{
	const struct elf_file *elf = &parser->elf;
	const struct extent *plt;

	for (plt = elf->plts; plt < elf->plts + elf->plt_count; plt++) {
		if (!plt->size || plt->size > MAX_PLT_SIZE)
			continue;
		reader_seek(&parser->reader, plt->offset, plt->size);
		begin_span(&parser->draft, plt->offset);
		if (add_plt_rows(&parser->draft, &parser->reader))
			end_span(&parser->draft);
	}
}

/*
 * _init and _fini have no CFI, and a call to one often finds its page absent, where no scan can
 * read. The span comes last, so an FDE of the same offset stands in for it.
 */
static void add_function_entry(struct table_draft *draft, struct extent section)
{
	const struct table_rule rule = {
		.kind = TABLE_FROM_SP,
		.offset = HAS_LINK_REGISTER ? 0 : draft->job->word_size,
		.return_slot = !HAS_LINK_REGISTER,
	};

	if (!section.size || refused(draft->job))
		return;
	begin_span(draft, section.offset);
	add_row(draft, 1, number_of_plain_rule(draft, rule));
	end_span(draft);
}

static struct unwind_table *parse(struct table_parser *parser)
{
	struct table_draft *draft = &parser->draft;
	struct table_job *job = &parser->job;
	u32 last_plt;

	if (!read_elf_file(&parser->elf, &parser->reader, &parser->side_reader))
		return NULL;
	draft_init(draft, job);
	if (refused(job))
		return NULL;
	read_plts(parser);
	if (refused(job))
		return NULL;
	last_plt = draft->spans.last;
	read_eh_frame(parser);
	read_pclntab(&parser->pclntab, draft, &parser->elf);
	if (draft->spans.last == last_plt)
		refuse(job, REFUSED_NO_UNWIND_DATA);
	add_function_entry(draft, parser->elf.init);
	add_function_entry(draft, parser->elf.fini);
	return refused(job) ? NULL : encode_table(draft, &parser->elf);
}

enum table_verdict make_table(struct table_source *source, u64 file_size, size_t room,
			      struct unwind_table **table)
{
	struct table_parser *parser = table_alloc(sizeof(*parser));
	enum table_verdict verdict;
	struct unwind_table *made;

	if (!parser)
		return REFUSED_NO_MEMORY;
	memset(parser, 0, sizeof(*parser));
	parser->job = (struct table_job){ .source = source, .file_size = file_size, .room = room };
	parser->machine.draft = &parser->draft;
	reader_init(&parser->reader, &parser->job);
	reader_init(&parser->side_reader, &parser->job);

	made = parse(parser);
	if (made)
		*table = made;
	verdict = parser->job.verdict;
	draft_free(&parser->draft);
	kvfree(parser);
	return verdict;
}
