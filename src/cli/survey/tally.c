// SPDX-License-Identifier: GPL-2.0-only
/* A stack is whole if its last frame begins a thread by its file, or a coroutine by the module. */
#include "processes.h"
#include "set.h"
#include "tally.h"

/* Naming a place is slow, so it waits until the sampling is over. */
struct place {
	const char *reason;
	struct elf_file *file;
	uint64_t offset, samples;
};

static void *programs, *reasons;

static int by_name(const void *one, const void *other)
{
	return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static int by_place(const void *one, const void *other)
{
	const struct place *first = one, *second = other;

	return ORDER(first->file, second->file) ?: ORDER(first->offset, second->offset) ?:
	       strcmp(first->reason, second->reason);
}

/* A copy that outlives the sample. */
static const char *lasting(const char *reason)
{
	const char **kept = SET_ADD(&reasons, &reason, by_name);

	if (*kept == reason)
		*kept = printable(reason);
	return *kept;
}

/* A return address may lie past its function's end, so the place is that of its call. */
static struct place place_of(const struct process *process, const struct user_stack *stack,
			     unsigned int index)
{
	const uint64_t address = stack->frames[index] - !!index;
	struct mapping *mapping = mapping_at(process, address);
	struct place place = {};

	if (mapping)
		place.file = elf_file_of(mapping, process->pid);
	if (mapping && mapping->inode)
		place.offset = address - mapping->start + mapping->offset;
	return place;
}

/* Returns whether the stack is whole. A cut one ends at its last frame that lies in code. */
static bool judge(struct outcome *outcome, const struct process *process, struct user_stack stack,
		  bool is_full)
{
	struct place last = {}, *counted;
	unsigned int index;

	/* The kernel stores the null return address of an outermost record. */
	while (stack.count > 1 && !stack.frames[stack.count - 1])
		stack.count--;
	for (index = stack.count; index && !last.file;)
		last = place_of(process, &stack, --index);
	if ((stack.end && !strcmp(stack.end, "whole")) ||
	    (last.file && index == stack.count - 1 && begins_thread(last.file, last.offset))) {
		outcome->whole++;
		return true;
	}

	if (stack.end)
		last.reason = lasting(stack.end);
	else if (index < stack.count - 1)
		last.reason = "false_frame";
	else
		last.reason = is_full ? "max_stack" : "no_frame_pointer";
	counted = SET_ADD(&outcome->places, &last, by_place);
	counted->samples++;
	return false;
}

/* Whether the kernel's stack has what may be a return address, and the module's lacks it. */
static bool lacks_frame(const struct process *process, const struct sample *sample)
{
	for (unsigned int i = 1; i < sample->given.count; i++) {
		unsigned int at = 0;
		struct place place;

		while (at < sample->modules.count &&
		       sample->modules.frames[at] != sample->given.frames[i])
			at++;
		if (at < sample->modules.count)
			continue;
		place = place_of(process, &sample->given, i);
		if (place.file && strcmp(file_name(place.file), "[uprobes]") &&
		    may_follow_call(place.file, place.offset + 1))
			return true;
	}
	return false;
}

void tally_sample(const struct sample *sample, bool dry_run)
{
	const struct process *process = process_of(sample->pid);
	const struct program key = { process->name };
	struct program *program = SET_ADD(&programs, &key, by_name);
	struct user_stack given = sample->given, repaired = sample->given;
	bool was_whole, is_whole;

	program->samples++;
	if (!dry_run)
		given.end = sample->modules.end;
	was_whole = judge(&program->given, process, given, sample->is_full);
	if (!dry_run)
		return;

	/* The module tells no frame of a stack that it leaves to the kernel. */
	repaired.end = sample->modules.end;
	if (sample->modules.count)
		repaired = sample->modules;
	is_whole = judge(&program->repaired, process, repaired, sample->is_full);
	/* What only a cut stack has, beside a whole one, is an old word of the stack. */
	if (sample->modules.count && sample->modules.count < MOST_TOLD_FRAMES &&
	    (was_whole || !is_whole))
		program->losing += lacks_frame(process, sample);
}

static int by_function(const void *one, const void *other)
{
	const struct ending *first = one, *second = other;

	return strcmp(first->file, second->file) ?: strcmp(first->symbol, second->symbol) ?:
	       strcmp(first->reason, second->reason);
}

static int commonest_ending_first(const void *one, const void *other)
{
	const struct ending *first = one, *second = other;

	return ORDER(second->samples, first->samples) ?: by_function(one, other);
}

static int busiest_program_first(const void *one, const void *other)
{
	const struct program *first = one, *second = other;

	return ORDER(second->samples, first->samples) ?: by_name(one, other);
}

static void name_place(const void *node, VISIT visit, void *context)
{
	const struct place *place = *(const struct place *const *)node;
	struct outcome *outcome = context;
	struct ending named, *known;

	if (visit != postorder && visit != leaf)
		return;
	named = (struct ending){ place->reason, "", "" };
	if (place->file) {
		named.file = file_name(place->file);
		named.symbol = symbol_in(place->file, place->offset);
	}
	outcome->endings = allocated(reallocarray(outcome->endings, outcome->ending_count + 1,
						  sizeof(named)));
	known = lsearch(&named, outcome->endings, &outcome->ending_count, sizeof(named),
			by_function);
	known->samples += place->samples;
}

static void name_endings(struct outcome *outcome)
{
	twalk_r(outcome->places, name_place, outcome);
	if (outcome->ending_count)
		qsort(outcome->endings, outcome->ending_count, sizeof(*outcome->endings),
		      commonest_ending_first);
}

static void add_program(const void *node, VISIT visit, void *context)
{
	struct program program = **(const struct program *const *)node;
	struct tally *tally = context;

	if (visit != postorder && visit != leaf)
		return;
	name_endings(&program.given);
	name_endings(&program.repaired);
	tally->programs = allocated(reallocarray(tally->programs, tally->program_count + 1,
						 sizeof(program)));
	tally->programs[tally->program_count++] = program;
	tally->total.samples += program.samples;
	tally->total.given.whole += program.given.whole;
	tally->total.repaired.whole += program.repaired.whole;
	tally->total.losing += program.losing;
}

struct tally tally_finish(void)
{
	struct tally tally = { .total.name = "all programs" };

	twalk_r(programs, add_program, &tally);
	if (tally.program_count)
		qsort(tally.programs, tally.program_count, sizeof(*tally.programs),
		      busiest_program_first);
	return tally;
}
