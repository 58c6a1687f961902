#include "lib/symbols/dwarf/inlines.h"

#include <dwarf.h>

#include "lib/symbols/elf/elf_file.h"

enum {
	MAX_DIE_DEPTH = 256
};

struct walk {
	Dwarf_Die *unit;
	Dwarf_Files *files;
	unit_queries *queries;
	struct line_lookup *lookup;
	struct pool *strings;
	/* A function can be defined inside another, as a lambda is. Finding those is slow. */
	bool looks_everywhere;
};

const char *die_function_name(Dwarf_Die *die)
{
	static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
	Dwarf_Attribute attribute;
	const char *name = NULL;
	for (size_t i = 0; !name && i < ARRAY_LENGTH(names); i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
	return name;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* dwarf_decl_file aborts on split DWARF in elfutils 0.188. NULL if another unit declares it. */
static const char *declaring_file(const struct walk *walk, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) ||
	    attribute.cu != die->cu)
		return NULL;
	return dwarf_filesrc(walk->files, number, NULL, NULL);
}

/* Replaces *call, which is the caller's, unless the function's name is in a file that is missing.
 */
static struct error *add_call(struct walk *walk, Dwarf_Die *die, uint32_t *call)
{
	struct inlined_call added = {*call, die_function_name(die), NULL,
				     (int)number_of(die, DW_AT_call_line)};
	if (!added.name)
		return NULL;
	TRY(pool_adopt(walk->strings, &added.name));
	const char *file = dwarf_filesrc(walk->files, number_of(die, DW_AT_call_file), NULL, NULL);
	if (file && added.line > 0)
		TRY_ALLOC(added.file = unit_source_path(walk->unit, file, walk->strings));
	TRY(vector_push(&walk->lookup->inlined, added));
	*call = (uint32_t)walk->lookup->inlined.count;
	return NULL;
}

/* Gives the queries inside a piece of code to *call. Sets *holds_any if there are some. */
static struct error *claim(struct walk *walk, Dwarf_Die *die, int tag, uint32_t *call,
			   bool *holds_any)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t place = 0; (place = dwarf_ranges(die, place, &base, &start, &end)) > 0;) {
		/* Discarded code is left at address 0 or 1. */
		size_t at = start > 1 ? vector_count_up_to(walk->queries, address, start - 1)
				      : SIZE_MAX;
		for (; at < walk->queries->count && walk->queries->items[at].address < end; at++) {
			if (!*holds_any && tag == DW_TAG_inlined_subroutine)
				TRY(add_call(walk, die, call));
			*holds_any = walk->queries->items[at].has_function = true;
			walk->queries->items[at].query->inlined = *call;
			if (tag == DW_TAG_subprogram) {
				dwarf_decl_line(die, &walk->queries->items[at].declared_at);
				walk->queries->items[at].declared_in = declaring_file(walk, die);
			}
		}
	}
	return NULL;
}

static bool is_scope_of_names(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static struct error *visit_children(struct walk *walk, Dwarf_Die *parent, uint32_t caller,
				    int depth)
{
	Dwarf_Die die;
	for (int status = depth < MAX_DIE_DEPTH ? dwarf_child(parent, &die) : 1; !status;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint32_t call = tag == DW_TAG_subprogram ? 0 : caller;
		bool holds_any = false;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			TRY(claim(walk, &die, tag, &call, &holds_any));
		/* A block's own ranges are not always given, so each one in a function that is hit
		 * is entered. */
		bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
				tag == DW_TAG_catch_block;
		if (holds_any || is_block || is_scope_of_names(tag) ||
		    (walk->looks_everywhere && may_hold_functions(tag)))
			TRY(visit_children(walk, &die, call, depth + 1));
	}
	return NULL;
}

static const char *split_unit_name(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute));
	return name ? name : dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

static bool is_special_file(const char *base, const char *folder, const char *name)
{
	struct path path = *name == '/'     ? path_format("%s", name)
			   : *folder == '/' ? path_format("%s/%s", folder, name)
					    : path_format("%s/%s/%s", base, folder, name);
	struct stat status;
	return !stat(path.text, &status) && !S_ISREG(status.st_mode);
}

/* libdw opens whatever is in the usual places of a .dwo or .dwp, and would wait for ever at a FIFO.
 */
static bool may_open_split_unit(Dwarf_Die *unit, const char *name, const struct elf_file *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	struct path own = elf_file_real_path(file), base = path_parent(own.text);
	return !file->skips_split_units &&
	       !is_special_file("", "", path_format("%s.dwp", own.text).text) &&
	       !is_special_file(base.text, ".", name) &&
	       !is_special_file(base.text, or_empty(folder), name);
}

bool unit_find_functions(Dwarf_Die *unit, const struct elf_file *file, Dwarf_Die *full)
{
	uint8_t type = 0;
	const char *name = split_unit_name(unit);
	bool opens = name && may_open_split_unit(unit, name, file);
	*full = (Dwarf_Die){0};
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, opens ? full : NULL, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton)
		*full = *unit;
	return full->addr != NULL;
}

static struct error *find_full_unit(Dwarf_Die *unit, Dwarf_Die *full, struct line_lookup *lookup,
				    struct pool *strings)
{
	if (unit_find_functions(unit, lookup->file, full))
		return NULL;
	const char *name = split_unit_name(unit);
	lookup->has_skipped_part |= lookup->file->skips_split_units;
	TRY_ALLOC(lookup->missing_part =
			  unit_source_path(unit, name ? name : "its .dwo file", strings));
	return NULL;
}

static int compare_queries(const void *left, const void *right)
{
	const struct unit_query *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

struct error *find_inlined_calls(Dwarf_Die *unit, unit_queries *queries, struct line_lookup *lookup,
				 struct pool *strings)
{
	Dwarf_Die full = {0};
	TRY(find_full_unit(unit, &full, lookup, strings));
	if (!full.addr)
		return NULL;
	struct walk walk = {.unit = unit, .queries = queries, .lookup = lookup, .strings = strings};
	/* A split unit's calls number their files as its skeleton's line table does. */
	if (dwarf_getsrcfiles(unit, &walk.files, NULL))
		walk.files = NULL;
	vector_sort(queries, compare_queries);
	TRY(visit_children(&walk, &full, 0, 0));

	unit_queries left CLEANUP_VECTOR = {0};
	vector_for_each(query, queries) {
		if (!query->has_function)
			TRY(vector_push(&left, *query));
	}
	walk.queries = &left;
	walk.looks_everywhere = true;
	return left.count ? visit_children(&walk, &full, 0, 0) : NULL;
}
