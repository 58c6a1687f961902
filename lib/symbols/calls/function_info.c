#include "lib/symbols/calls/function_info.h"

#include <dwarf.h>

#include "lib/symbols/calls/signature.h"
#include "lib/symbols/dwarf/debug_units.h"
#include "lib/symbols/dwarf/inlines.h"
#include "lib/symbols/go/go_names.h"

enum {
	MAX_HOLDERS = 6,
	MAX_DEPTH = 128
};

struct function_info {
	const struct elf_file *file;
	struct go_table *go;
	struct debug_units units;
	struct pool *strings;
};

struct function {
	bool is_found;
	uint64_t entry;
	Dwarf_Die unit, die;
};

struct error *function_info_open(const struct binary *binary, struct pool *strings,
				 struct function_info **result)
{
	struct function_info *info CLEANUP(function_info_close) = calloc(1, sizeof(*info));
	TRY_ALLOC(info);
	info->strings = strings;
	info->go = binary->go;
	info->file = debug_units_file(binary);
	info->units.needs_locations = true;
	TRY(debug_units_open(binary, &info->units));
	*result = TAKE(info);
	return NULL;
}

void function_info_close(struct function_info *info)
{
	if (info)
		debug_units_close(&info->units);
	free(info);
}

static Dwarf_Die full_unit(const struct function_info *info, Dwarf_Die *unit)
{
	Dwarf_Die full;
	return unit_find_functions(unit, info->file, &full) ? full : *unit;
}

static int take_if_it_holds_entry(Dwarf_Die *die, void *context)
{
	struct function *function = context;
	function->is_found = dwarf_haspc(die, function->entry) == 1;
	function->die = *die;
	return function->is_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static struct error *find_function(struct function_info *info, struct code_address entry,
				   struct function *function)
{
	Dwarf_Off unit;
	*function = (struct function){0};
	TRY(debug_units_find(&info->units, entry, &unit, &function->entry));
	if (!unit || !dwarf_offdie(info->units.dwarf, unit, &function->unit))
		return NULL;
	Dwarf_Die full = full_unit(info, &function->unit);
	dwarf_getfuncs(&full, take_if_it_holds_entry, function, 0);
	return NULL;
}

struct error *function_signature(struct function_info *info, struct code_address entry,
				 const struct call_arch *arch, bool is_clone,
				 struct signature *signature)
{
	struct function function;
	TRY(find_function(info, entry, &function));
	/* An assembler gives each function a DIE, but knows nothing of its parameters. */
	if (!function.is_found || dwarf_srclang(&function.unit) == DW_LANG_Mips_Assembler)
		return NULL;
	/* Rust has no fixed calling convention. */
	is_clone |= dwarf_srclang(&function.unit) == DW_LANG_Rust;
	*signature = signature_read(&function.die, function.entry, arch, is_clone);
	for (size_t i = 0; i < signature->count; i++)
		TRY(pool_adopt(info->strings, &signature->parameters[i].name));
	return NULL;
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *call)
{
	Dwarf_Die die;
	for (int status = depth < MAX_DEPTH ? dwarf_child(scope, &die) : 1; !status;
	     status = dwarf_siblingof(&die, &die)) {
		*call = die;
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine
			    ? dwarf_haspc(&die, address) == 1
			    : dwarf_tag(&die) == DW_TAG_lexical_block &&
				      find_inlined_call(&die, address, depth + 1, call))
			return true;
	}
	return false;
}

static const char *own_line(struct function *function, Dwarf_Line *row, uint64_t address, int *line)
{
	Dwarf_Die call;
	if (!find_inlined_call(&function->die, address, 0, &call))
		return dwarf_lineno(row, line) ? NULL : dwarf_linesrc(row, NULL, NULL);
	Dwarf_Attribute attribute;
	Dwarf_Word number, file;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &number) ||
	    dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_getsrcfiles(&function->unit, &files, NULL))
		return NULL;
	*line = (int)number;
	return dwarf_filesrc(files, file, NULL, NULL);
}

struct error *function_statements(struct function_info *info, struct code_address entry,
				  statement_list *statements)
{
	struct function function;
	Dwarf_Lines *rows;
	size_t count;
	TRY(find_function(info, entry, &function));
	if (!function.is_found || dwarf_getsrclines(&function.unit, &rows, &count))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr address;
		bool is_statement, is_end;
		if (dwarf_lineaddr(row, &address) || dwarf_linebeginstatement(row, &is_statement) ||
		    dwarf_lineendsequence(row, &is_end) || !is_statement || is_end ||
		    dwarf_haspc(&function.die, address) != 1)
			continue;
		struct statement statement = {.offset = (int64_t)(address - function.entry)};
		const char *file = own_line(&function, row, address, &statement.line);
		if (!file || statement.line <= 0)
			continue;
		TRY_ALLOC(statement.file = unit_source_path(&function.unit, file, info->strings));
		/* Of several statements at one address, only the last has any code. */
		if (statements->count &&
		    statements->items[statements->count - 1].offset == statement.offset)
			statements->count--;
		TRY(vector_push(statements, statement));
	}
	return NULL;
}

struct holder_search {
	struct function_info *info;
	const char *name;
	string_list *holders;
};

static struct error *add_holder(const struct holder_search *search, Dwarf_Die *function)
{
	const char *name = die_function_name(function);
	TRY(pool_adopt(search->info->strings, &name));
	vector_for_each(holder, search->holders) {
		if (*holder == name)
			return NULL;
	}
	return name ? vector_push(search->holders, name) : NULL;
}

/* gcc splits a function and may inline the part again, which it describes as a call at the
 * definition. */
static bool is_own_part(Dwarf_Die *call, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;
	int declared = 0;
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	dwarf_decl_line(function, &declared);
	return same_text(die_function_name(call), die_function_name(function)) &&
	       (!line || line == (Dwarf_Word)declared);
}

static struct error *find_holders(const struct holder_search *search, Dwarf_Die *scope,
				  Dwarf_Die *function, int depth)
{
	Dwarf_Die die;
	for (int status = depth < MAX_DEPTH ? dwarf_child(scope, &die) : 1;
	     !status && search->holders->count < MAX_HOLDERS;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool is_inlined = tag == DW_TAG_inlined_subroutine;
		bool has_code = tag == DW_TAG_subprogram && (dwarf_hasattr(&die, DW_AT_low_pc) ||
							     dwarf_hasattr(&die, DW_AT_ranges));
		if (is_inlined && function && !is_own_part(&die, function) &&
		    (same_text(dwarf_diename(&die), search->name) ||
		     same_text(die_function_name(&die), search->name)))
			TRY(add_holder(search, function));
		else if (has_code || is_inlined || tag == DW_TAG_lexical_block ||
			 tag == DW_TAG_namespace)
			TRY(find_holders(search, &die, has_code ? &die : function, depth + 1));
	}
	return NULL;
}

struct error *function_inlined_nearby(struct function_info *info, struct code_address entry,
				      string_list *holders)
{
	struct go_function in_go;
	if (go_table_find(info->go, entry.address, &in_go)) {
		const char *name = go_table_name(info->go, in_go.name);
		TRY(pool_adopt(info->strings, &name));
		return name ? go_find_holders(info->go, name, MAX_HOLDERS, info->strings, holders)
			    : NULL;
	}
	struct function function;
	TRY(find_function(info, entry, &function));
	struct holder_search search = {
		info, function.is_found ? die_function_name(&function.die) : NULL, holders};
	if (!search.name)
		return NULL;
	Dwarf_Die full = full_unit(info, &function.unit);
	return find_holders(&search, &full, NULL, 0);
}

struct error *function_inlined_anywhere(struct function_info *info, const char *name,
					string_list *holders)
{
	if (info->go)
		TRY(go_find_holders(info->go, name, MAX_HOLDERS, info->strings, holders));
	struct holder_search search = {info, name, holders};
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     info->units.dwarf && holders->count < MAX_HOLDERS &&
	     !dwarf_get_units(info->units.dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		Dwarf_Die full = unit.addr ? full_unit(info, &unit) : unit;
		if (full.addr)
			TRY(find_holders(&search, &full, NULL, 0));
	}
	return NULL;
}
