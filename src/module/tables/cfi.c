// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs the instructions of a CIE or an FDE, for the CFA and the four columns that a walk follows.
 * From an instruction that it does not understand, the rest of the function has no rule.
 */
#include <linux/kernel.h>

#include <callchain_fix/cfi.h>

enum {
	DW_CFA_nop = 0x00,
	DW_CFA_set_loc = 0x01,
	DW_CFA_advance_loc1 = 0x02,
	DW_CFA_advance_loc2 = 0x03,
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_offset_extended = 0x05,
	DW_CFA_restore_extended = 0x06,
	DW_CFA_undefined = 0x07,
	DW_CFA_same_value = 0x08,
	DW_CFA_register = 0x09,
	DW_CFA_remember_state = 0x0a,
	DW_CFA_restore_state = 0x0b,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_def_cfa_register = 0x0d,
	DW_CFA_def_cfa_offset = 0x0e,
	DW_CFA_def_cfa_expression = 0x0f,
	DW_CFA_expression = 0x10,
	DW_CFA_offset_extended_sf = 0x11,
	DW_CFA_def_cfa_sf = 0x12,
	DW_CFA_def_cfa_offset_sf = 0x13,
	DW_CFA_val_offset = 0x14,
	DW_CFA_val_offset_sf = 0x15,
	DW_CFA_val_expression = 0x16,
	DW_CFA_AARCH64_negate_ra_state_with_pc = 0x2c,
	DW_CFA_AARCH64_negate_ra_state = 0x2d,
	DW_CFA_GNU_args_size = 0x2e,
	DW_CFA_GNU_negative_offset_extended = 0x2f,
	/* These three have an operand in their low bits. */
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,
};

#define OPERAND_MASK 0x3f

static unsigned int gpr_of(const struct cfi_machine *machine, u64 column)
{
	return gpr_of_dwarf(column, machine->draft->job->word_size);
}

static bool fits_s32(u64 number)
{
	return number == (u64)(s32)number;
}

/* Too large a @number stays too large. */
static u64 scaled(const struct cfi_machine *machine, u64 number)
{
	return fits_s32(number) ? number * machine->cie->data_alignment : number;
}

static struct register_rule cfa_plus(u64 offset)
{
	return fits_s32(offset) ? register_plus(GPR_CFA, offset) : UNKNOWN_VALUE;
}

static struct register_rule saved_at(struct register_rule address)
{
	return address.base == GPR_NONE || address.loaded ? UNKNOWN_VALUE : word_at(address);
}

/* NULL for a column that no walk follows. */
static struct register_rule *column_of(struct cfi_machine *machine, u64 column)
{
	struct unusual_rule *rule = &machine->state.rule;
	unsigned int reg = gpr_of(machine, column);

	if (column == machine->cie->return_column)
		return &rule->return_address;
	if (reg == GPR_FP)
		return &rule->fp;
	if (reg == GPR_SP)
		return &rule->sp;
	return TABLES_FOLLOW_BASE && reg == GPR_BASE ? &rule->base : NULL;
}

static void set_column(struct cfi_machine *machine, u64 column, struct register_rule value)
{
	struct register_rule *rule = column_of(machine, column);

	if (rule)
		*rule = value;
	if (column == machine->cie->return_column)
		machine->state.outermost = false;
}

/* For sp, to have no rule of its own means to be the CFA. */
static void keep_column(struct cfi_machine *machine, u64 column)
{
	unsigned int reg = gpr_of(machine, column);

	set_column(machine, column, register_plus(reg == GPR_SP ? GPR_CFA : reg, 0));
}

static void forget_column(struct cfi_machine *machine, u64 column)
{
	unsigned int reg = gpr_of(machine, column);

	set_column(machine, column, reg == GPR_SP ? cfa_plus(0) : UNKNOWN_VALUE);
	if (column == machine->cie->return_column)
		machine->state.outermost = true;
}

static void restore_column(struct cfi_machine *machine, u64 column)
{
	const struct cfi_state *initial = &machine->cie->initial;
	struct cfi_state *state = &machine->state;
	const struct register_rule *rule = column_of(machine, column);

	if (rule == &state->rule.return_address) {
		state->rule.return_address = initial->rule.return_address;
		state->outermost = initial->outermost;
	} else if (rule == &state->rule.fp) {
		state->rule.fp = initial->rule.fp;
	} else if (rule == &state->rule.base) {
		state->rule.base = initial->rule.base;
	} else if (rule == &state->rule.sp) {
		state->rule.sp = initial->rule.sp;
	}
}

/* One that is too long becomes empty, which has no value. */
static void read_expression(struct file_reader *reader, struct expression *expression)
{
	u64 size = read_uleb128(reader);

	expression->size = size <= MAX_EXPRESSION_SIZE ? size : 0;
	read_bytes(reader, expression->bytes, expression->size);
	reader_skip(reader, size - expression->size);
	take_steps(reader->job, expression->size);
}

static struct register_rule read_column_expression(struct cfi_machine *machine)
{
	struct expression_context context = {
		.word_size = machine->draft->job->word_size,
		.has_cfa = true,
	};
	struct expression expression;
	struct register_rule value;

	read_expression(machine->reader, &expression);
	value = evaluate_expression(&expression, &context);
	return context.used_ip ? UNKNOWN_VALUE : value;
}

static void read_cfa_expression(struct cfi_machine *machine)
{
	struct expression_context context = { .word_size = machine->draft->job->word_size };
	struct cfi_state *state = &machine->state;

	read_expression(machine->reader, &state->cfa_expression);
	state->rule.cfa = evaluate_expression(&state->cfa_expression, &context);
	state->cfa_kind = context.used_ip ? CFA_BY_IP : CFA_BY_EXPRESSION;
}

static void define_cfa(struct cfi_state *state, unsigned int reg, u64 offset)
{
	state->cfa_kind = fits_s32(offset) ? CFA_BY_REGISTER : CFA_UNKNOWN;
	state->rule.cfa = fits_s32(offset) ? register_plus(reg, offset) : UNKNOWN_VALUE;
}

/* DWARF does not say what half a definition means after an expression, and unwinders differ. */
static void change_cfa(struct cfi_state *state, unsigned int reg, u64 offset)
{
	if (state->cfa_kind == CFA_BY_REGISTER) {
		define_cfa(state, reg, offset);
	} else {
		state->cfa_kind = CFA_UNKNOWN;
		state->rule.cfa = UNKNOWN_VALUE;
	}
}

/* bfd and gold describe all entries of a PLT by one expression of the address. */
static void add_ip_dependent_rows(struct cfi_machine *machine, u32 length)
{
	const struct expression *expression = &machine->state.cfa_expression;
	struct table_draft *draft = machine->draft;
	struct expression_context context = { .word_size = draft->job->word_size };
	u32 i, cost = length + min_t(u32, length, IP_PERIOD) * expression->size;
	struct unusual_rule rule = machine->state.rule;
	u16 numbers[IP_PERIOD];

	if (cost > MAX_IP_DEPENDENT_BYTES - machine->ip_dependent_bytes) {
		add_row(draft, length, NO_RULE_NUMBER);
		return;
	}
	machine->ip_dependent_bytes += cost;
	for (i = 0; i < length && take_steps(draft->job, 1); i++) {
		if (i < IP_PERIOD) {
			take_steps(draft->job, expression->size);
			context.ip = machine->address + i;
			rule.cfa = evaluate_expression(expression, &context);
			numbers[i] = number_of_rule(draft, &rule);
		}
		add_row(draft, 1, numbers[i % IP_PERIOD]);
	}
}

/* Gives the present state to the next @distance bytes. Returns whether code is left after them. */
static bool advance(struct cfi_machine *machine, u64 distance)
{
	static const struct table_rule outermost = { .kind = TABLE_OUTERMOST };
	u32 length = min_t(u64, distance, machine->left);
	struct table_draft *draft = machine->draft;

	if (machine->reader->overrun || !take_steps(draft->job, 2))
		return false;
	if (!length)
		return machine->left;
	if (machine->state.rule.cfa.loaded && machine->state.rule.cfa.addend > 0)
		machine->switches_stacks = true;
	if (machine->state.outermost)
		add_row(draft, length, number_of_plain_rule(draft, outermost));
	else if (machine->state.cfa_kind == CFA_BY_IP)
		add_ip_dependent_rows(machine, length);
	else
		add_row(draft, length, number_of_rule(draft, &machine->state.rule));
	machine->address += length;
	machine->left -= length;
	return machine->left;
}

static bool advance_by(struct cfi_machine *machine, u32 units)
{
	return advance(machine, (u64)units * machine->cie->code_alignment);
}

static bool set_location(struct cfi_machine *machine)
{
	u64 address;

	if (!read_pointer(machine->reader, machine->cie->pointer_encoding, machine->bias, &address))
		return false;
	return address >= machine->address && advance(machine, address - machine->address);
}

/* The instructions whose first operand is a column. */
static void execute_on_column(struct cfi_machine *machine, u8 opcode, u64 column)
{
	struct file_reader *reader = machine->reader;
	struct register_rule value;

	switch (opcode) {
	case DW_CFA_offset_extended:
		value = saved_at(cfa_plus(scaled(machine, read_uleb128(reader))));
		break;
	case DW_CFA_offset_extended_sf:
		value = saved_at(cfa_plus(scaled(machine, read_sleb128(reader))));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		value = saved_at(cfa_plus(-scaled(machine, read_uleb128(reader))));
		break;
	case DW_CFA_val_offset:
		value = cfa_plus(scaled(machine, read_uleb128(reader)));
		break;
	case DW_CFA_val_offset_sf:
		value = cfa_plus(scaled(machine, read_sleb128(reader)));
		break;
	case DW_CFA_register:
		value = register_plus(gpr_of(machine, read_uleb128(reader)), 0);
		break;
	case DW_CFA_expression:
		value = saved_at(read_column_expression(machine));
		break;
	default:
		value = read_column_expression(machine);
		break;
	}
	set_column(machine, column, value);
}

/* Returns whether to go on. */
static bool execute(struct cfi_machine *machine, u8 opcode)
{
	struct file_reader *reader = machine->reader;
	struct cfi_state *state = &machine->state;
	unsigned int reg;

	switch (opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_set_loc:
		return set_location(machine);
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return advance_by(machine,
				  read_unsigned(reader, 1 << (opcode - DW_CFA_advance_loc1)));
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_GNU_negative_offset_extended:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_register:
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		execute_on_column(machine, opcode, read_uleb128(reader));
		return true;
	case DW_CFA_restore_extended:
		restore_column(machine, read_uleb128(reader));
		return true;
	case DW_CFA_undefined:
		forget_column(machine, read_uleb128(reader));
		return true;
	case DW_CFA_same_value:
		keep_column(machine, read_uleb128(reader));
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED_STATES)
			return false;
		machine->remembered[machine->depth++] = *state;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		*state = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa:
		reg = gpr_of(machine, read_uleb128(reader));
		define_cfa(state, reg, read_uleb128(reader));
		return true;
	case DW_CFA_def_cfa_sf:
		reg = gpr_of(machine, read_uleb128(reader));
		define_cfa(state, reg, scaled(machine, read_sleb128(reader)));
		return true;
	case DW_CFA_def_cfa_register:
		change_cfa(state, gpr_of(machine, read_uleb128(reader)), state->rule.cfa.offset);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		change_cfa(state, state->rule.cfa.base, scaled(machine, read_sleb128(reader)));
		return true;
	case DW_CFA_def_cfa_expression:
		read_cfa_expression(machine);
		return true;
	case DW_CFA_GNU_args_size:
		read_uleb128(reader);
		return true;
	/* The walk strips every return address of its signature. */
	case DW_CFA_AARCH64_negate_ra_state:
	case DW_CFA_AARCH64_negate_ra_state_with_pc:
		return HAS_LINK_REGISTER;
	default:
		return false;
	}
}

/* Returns whether it has come to the end of the instructions. The commonest ones are here. */
static bool run(struct cfi_machine *machine)
{
	struct file_reader *reader = machine->reader;
	struct cfi_state *state = &machine->state;
	bool go_on = true;
	u8 opcode;

	machine->depth = 0;
	while (go_on && !reader->overrun && !reader_at_end(reader)) {
		opcode = read_byte(reader);
		if (opcode >= DW_CFA_restore)
			restore_column(machine, opcode & OPERAND_MASK);
		else if (opcode >= DW_CFA_offset)
			execute_on_column(machine, DW_CFA_offset_extended, opcode & OPERAND_MASK);
		else if (opcode >= DW_CFA_advance_loc)
			go_on = advance_by(machine, opcode & OPERAND_MASK);
		else if (opcode == DW_CFA_def_cfa_offset)
			change_cfa(state, state->rule.cfa.base, read_uleb128(reader));
		else
			go_on = execute(machine, opcode);
	}
	return go_on && !reader->overrun;
}

bool run_cie(struct cfi_machine *machine, struct file_reader *reader, struct cie *cie)
{
	machine->reader = reader;
	machine->cie = cie;
	machine->left = 0;
	cie->initial = (struct cfi_state){ .rule = {
		.cfa = UNKNOWN_VALUE,
		.sp = cfa_plus(0),
		.return_address = register_plus(gpr_of(machine, cie->return_column), 0),
		.fp = register_plus(GPR_FP, 0),
		.base = register_plus(TABLES_FOLLOW_BASE ? GPR_BASE : GPR_NONE, 0),
	} };
	machine->state = cie->initial;
	if (!run(machine))
		return false;
	cie->initial = machine->state;
	return true;
}

void run_fde(struct cfi_machine *machine, struct file_reader *reader, const struct cie *cie,
	     struct extent code)
{
	static const struct table_rule signal_frame = { .kind = TABLE_SIGNAL_FRAME };
	struct table_draft *draft = machine->draft;

	machine->reader = reader;
	machine->cie = cie;
	machine->address = code.address;
	machine->left = code.size;
	machine->state = cie->initial;
	machine->switches_stacks = false;
	begin_span(draft, code.offset);
	if (run(machine))
		advance(machine, machine->left);
	else if (machine->left)
		add_row(draft, machine->left, NO_RULE_NUMBER);
	/* OCaml marks its switches of stacks so too, to keep debuggers from ending there. */
	if (cie->signal_frame && !machine->switches_stacks) {
		begin_span(draft, code.offset);
		add_row(draft, code.size, number_of_plain_rule(draft, signal_frame));
	}
	end_span(draft);
}
