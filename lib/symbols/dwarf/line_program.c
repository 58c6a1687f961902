#include "lib/symbols/dwarf/line_program.h"

#include <dwarf.h>

#include "lib/base/cursor.h"
#include "lib/symbols/elf/elf_file.h"

/* DWARF 5, section 6.2. */
struct line_program {
	struct cursor code;
	struct cursor names; /* the tables of folders and files, from version 5 on */
	uint8_t offset_size;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	const uint8_t *operand_counts;
	struct live_row row;
	bool is_discarded;
};

enum outcome {
	NO_ROW,
	ROW,
	END_OF_SEQUENCE
};

static bool open_program(Dwarf_Die *unit, struct line_program *program)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	struct elf_section section;
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) ||
	    !elf_find_section(dwarf_getelf(dwarf_cu_getdwarf(unit->cu)), ".debug_line", &section))
		return false;
	const Elf_Data *data = elf_section_data(&section);
	struct cursor header = cursor_over(data ? data->d_buf : "", data ? data->d_size : 0);
	cursor_bytes(&header, offset);
	uint64_t size = cursor_u32(&header);
	bool is_wide = size == UINT32_MAX;
	size = is_wide ? cursor_u64(&header) : size;
	if (size > cursor_left(&header))
		return false;
	header.end = header.at + size;
	uint16_t version = cursor_u16(&header);
	cursor_bytes(&header, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	uint64_t header_size = is_wide ? cursor_u64(&header) : cursor_u32(&header);
	*program = (struct line_program){.code = header, .row = {.file = 1, .line = 1}};
	cursor_bytes(&program->code, header_size);
	program->instruction_size = cursor_u8(&header);
	cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations per instruction; is_stmt */
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->first_special = cursor_u8(&header);
	program->operand_counts = cursor_bytes(&header, program->first_special - 1U);
	program->names = version >= 5 ? header : cursor_over("", 0);
	program->offset_size = is_wide ? 8 : 4;
	return !header.failed && program->line_range;
}

static enum outcome run_extended(struct line_program *program)
{
	uint64_t size = cursor_uleb128(&program->code);
	const void *bytes = cursor_bytes(&program->code, size);
	struct cursor operation = cursor_over(bytes ? bytes : "", bytes ? size : 0);
	uint8_t opcode = cursor_u8(&operation);
	if (opcode == DW_LNE_set_address) {
		program->row.address = size > 5 ? cursor_u64(&operation) : cursor_u32(&operation);
		program->is_discarded = program->row.address <= 1;
	}
	return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static enum outcome run_operation(struct line_program *program)
{
	struct live_row *row = &program->row;
	uint8_t opcode = cursor_u8(&program->code);
	bool is_special = opcode >= program->first_special;
	if (is_special || opcode == DW_LNS_const_add_pc) {
		unsigned special = (is_special ? opcode : 255U) - program->first_special;
		row->address +=
			(uint64_t)(special / program->line_range) * program->instruction_size;
		if (is_special)
			row->line = (int)((unsigned)row->line + program->line_base +
					  special % program->line_range);
		return is_special ? ROW : NO_ROW;
	}
	switch (opcode) {
	case 0:
		return run_extended(program);
	case DW_LNS_copy:
		return ROW;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb128(&program->code) * program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(&program->code);
		break;
	case DW_LNS_advance_line:
		row->line = (int)((unsigned)row->line + (unsigned)cursor_sleb128(&program->code));
		break;
	case DW_LNS_set_file:
		row->file = cursor_uleb128(&program->code);
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb128(&program->code);
	}
	return NO_ROW;
}

bool find_live_row(Dwarf_Die *unit, uint64_t address, bool first, struct live_row *row)
{
	struct line_program program;
	if (!open_program(unit, &program))
		return false;
	for (bool has_row = false; cursor_left(&program.code);) {
		enum outcome outcome = run_operation(&program);
		if (outcome == NO_ROW)
			continue;
		if (has_row &&
		    (program.row.address > address || (first && row->address == address)))
			return true;
		has_row = outcome == ROW && !program.is_discarded && program.row.address <= address;
		*row = program.row;
		if (outcome == END_OF_SEQUENCE)
			program.row = (struct live_row){.file = 1, .line = 1};
	}
	return false;
}

/* Gives the value if it has the form of a checksum. */
static const void *skip_value(struct line_program *program, uint64_t form)
{
	struct cursor *names = &program->names;
	if (form == DW_FORM_data16)
		return cursor_bytes(names, MD5_BYTES);
	if (form == DW_FORM_string)
		cursor_string(names);
	else if (form == DW_FORM_udata)
		cursor_uleb128(names);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		cursor_bytes(names, program->offset_size);
	else if (form == DW_FORM_data1 || form == DW_FORM_data2)
		cursor_bytes(names, form == DW_FORM_data1 ? 1 : 2);
	else
		names->failed = true;
	return NULL;
}

/* A table begins with the content type and form of each column. `sums` may be NULL. */
static struct error *read_name_table(struct line_program *program, checksum_list *sums)
{
	struct cursor *names = &program->names;
	unsigned columns = cursor_u8(names);
	struct cursor layout = *names;
	bool has_sums = false;
	for (unsigned i = 0; i < columns; i++) {
		has_sums |= cursor_uleb128(names) == DW_LNCT_MD5;
		cursor_uleb128(names);
	}
	if (sums && !has_sums)
		return NULL;
	for (uint64_t left = cursor_uleb128(names); left && columns && !names->failed; left--) {
		struct cursor column = layout;
		struct md5 sum = {0};
		for (unsigned i = 0; i < columns; i++) {
			bool is_sum = cursor_uleb128(&column) == DW_LNCT_MD5;
			const void *value = skip_value(program, cursor_uleb128(&column));
			/* An assembler writes zeroes for a file that it was given no sum for. */
			if (is_sum && value && memcmp(value, (char[MD5_BYTES]){0}, MD5_BYTES) != 0)
				sum = md5_from_digest(value);
		}
		if (sums)
			TRY(vector_push(sums, sum));
	}
	return NULL;
}

struct error *find_file_checksums(Dwarf_Die *unit, checksum_list *sums)
{
	struct line_program program;
	if (!open_program(unit, &program))
		return NULL;
	TRY(read_name_table(&program, NULL));
	return read_name_table(&program, sums);
}
