#include "lib/symbols/dwarf/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "lib/symbols/dwarf/debug_units.h"
#include "lib/symbols/dwarf/go_lines.h"
#include "lib/symbols/dwarf/inlines.h"
#include "lib/symbols/dwarf/line_program.h"

#define WRITTEN_TO "its file has been written to"

/* libdw keeps every line table that it has read, so it is restarted after this many rows. */
enum {
	ROWS_PER_SESSION = 150000
};

struct reader {
	struct debug_units units;
	Dwarf_Off last_unit;
	size_t rows;
	unit_queries in_last_unit;
};

static void reader_deinit(struct reader *reader)
{
	vector_free(&reader->in_last_unit);
	debug_units_close(&reader->units);
}

bool binary_lines_suit_recorder(const struct binary *binary)
{
	const struct elf_file *file = debug_units_file(binary);
	if (!file)
		return binary->go && !binary_has_changed(binary);
	if (!elf_file_has_modest_dwarf(file))
		return false;
	/* libdw maps a module and a dwz alternate file, even when it is asked to read them. */
	Elf *elf CLEANUP(elf_end) = file->is_guarded ? elf_file_begin_dwarf(file) : NULL;
	return !elf || (file->header.e_type != ET_REL &&
			!elf_find_section(elf, ".gnu_debugaltlink", &(struct elf_section){0}));
}

static bool is_under_discarded_code(const struct reader *reader, uint64_t address)
{
	vector_for_each(discarded, &reader->units.discarded) {
		if (discarded->unit == reader->last_unit && address <= discarded->end)
			return true;
	}
	return false;
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;
	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/*
 * Rows of the function before, and of code inlined at its start, can share a function's address.
 * Its own is the first at or after the file and line where it is declared, if that is known.
 */
static Dwarf_Line *entry_row(Dwarf_Lines *rows, size_t count, const struct unit_query *entry)
{
	uint64_t address = entry->address;
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (row_address(rows, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	Dwarf_Line *best = NULL;
	uint64_t least_distance = 0;
	for (; low < count && row_address(rows, low) == address; low++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, low);
		bool ends_sequence = true;
		int line = 0;
		dwarf_lineendsequence(row, &ends_sequence);
		dwarf_lineno(row, &line);
		uint64_t distance =
			entry->declared_at ? (unsigned)line - (unsigned)entry->declared_at : 0;
		if (entry->declared_in &&
		    !same_text(entry->declared_in, dwarf_linesrc(row, NULL, NULL)))
			distance += UINT_MAX;
		if (!ends_sequence && (!best || distance < least_distance)) {
			best = row;
			least_distance = distance;
		}
	}
	return best;
}

/* Without "./" and with "x/../" folded, so that one file has one name in every unit. */
static void simplify_path(char *path)
{
	char *start = path + (*path == '/'), *out = start;
	size_t depth = 0;
	for (const char *part = start; *part;) {
		size_t length = strcspn(part, "/");
		const char *next = part + length + (part[length] == '/');
		bool is_parent = length == 2 && starts_with(part, "..");
		if (is_parent && depth) {
			for (out--; out > start && out[-1] != '/';)
				out--;
			depth--;
		} else if (length > 1 || (length && *part != '.')) {
			memmove(out, part, (size_t)(next - part));
			out += next - part;
			depth += !is_parent;
		}
		part = next;
	}
	*out = '\0';
}

const char *unit_source_path(Dwarf_Die *unit, const char *file, struct pool *strings)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	bool complete = *file == '/' || !folder ||
			(*folder && starts_with(file, folder) && file[strlen(folder)] == '/');
	struct path path = complete ? path_format("%s", file) : path_format("%s/%s", folder, file);
	simplify_path(path.text);
	return pool_intern(strings, path.text);
}

/* Gives the file as the unit names it, or NULL. */
static const char *find_line(const struct reader *reader, Dwarf_Die *unit, Dwarf_Lines *rows,
			     size_t count, const struct unit_query *item, int *line)
{
	if (is_under_discarded_code(reader, item->address)) {
		struct live_row row;
		Dwarf_Files *files;
		if (!find_live_row(unit, item->address, item->query->is_entry, &row) ||
		    dwarf_getsrcfiles(unit, &files, NULL))
			return NULL;
		*line = row.line;
		return dwarf_filesrc(files, row.file, NULL, NULL);
	}
	Dwarf_Line *row = item->query->is_entry ? entry_row(rows, count, item) : NULL;
	row = row ? row : dwarf_getsrc_die(unit, item->address);
	return dwarf_lineno(row, line) ? NULL : dwarf_linesrc(row, NULL, NULL);
}

struct source_checksum {
	const char *key; /* the path */
	const char *md5;
};

static struct error *add_checksums(Dwarf_Die *unit, struct line_lookup *lookup,
				   struct pool *strings)
{
	checksum_list sums CLEANUP_VECTOR = {0};
	Dwarf_Files *files;
	TRY(find_file_checksums(unit, &sums));
	if (!sums.count || dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	if (!lookup->checksums.key_size)
		lookup->checksums = TABLE_OF(struct source_checksum);
	for (size_t i = 0; i < sums.count; i++) {
		const char *file = dwarf_filesrc(files, i, NULL, NULL);
		if (!file || !*sums.items[i].text)
			continue;
		TRY_ALLOC(file = unit_source_path(unit, file, strings));
		struct source_checksum *known = table_upsert(&lookup->checksums, &file, NULL);
		TRY_ALLOC(known);
		TRY_ALLOC(known->md5 = pool_intern(strings, sums.items[i].text));
	}
	return NULL;
}

static struct error *answer_last_unit(struct reader *reader, struct line_lookup *lookup,
				      struct pool *strings)
{
	Dwarf_Die unit;
	Dwarf_Lines *rows;
	size_t count;
	bool has_unit = dwarf_offdie(reader->units.dwarf, reader->last_unit, &unit) &&
			dwarf_tag(&unit) != DW_TAG_invalid;
	if (has_unit && !dwarf_hasattr(&unit, DW_AT_stmt_list))
		return NULL;
	if (!has_unit || dwarf_getsrclines(&unit, &rows, &count)) {
		debug_units_note_failure(&reader->units);
		return NULL;
	}
	reader->rows += count;
	TRY(add_checksums(&unit, lookup, strings));
	TRY(find_inlined_calls(&unit, &reader->in_last_unit, lookup, strings));
	vector_for_each(item, &reader->in_last_unit) {
		int line = 0;
		const char *file = find_line(reader, &unit, rows, count, item, &line);
		if (file && line > 0) {
			item->query->line = line;
			TRY_ALLOC(item->query->file = unit_source_path(&unit, file, strings));
		}
	}
	return NULL;
}

struct placed_query {
	Dwarf_Off unit;
	struct unit_query item;
};

static int compare_placed(const void *left, const void *right)
{
	const struct placed_query *a = left, *b = right;
	return COMPARE(a->unit, b->unit);
}

static struct error *answer_all(struct reader *reader, struct line_lookup *lookup,
				struct pool *strings)
{
	VECTOR(struct placed_query) all CLEANUP_VECTOR = {0};
	vector_for_each(query, &lookup->queries) {
		struct placed_query placed = {.item.query = query};
		if (!query->file)
			TRY(debug_units_find(&reader->units, query->at, &placed.unit,
					     &placed.item.address));
		if (placed.unit)
			TRY(vector_push(&all, placed));
	}
	vector_sort(&all, compare_placed);
	for (size_t i = 0; i < all.count; i++) {
		reader->last_unit = all.items[i].unit;
		TRY(vector_push(&reader->in_last_unit, all.items[i].item));
		if (i + 1 < all.count && all.items[i + 1].unit == reader->last_unit)
			continue;
		if (debug_units_are_stale(&reader->units, lookup->file))
			break;
		TRY(answer_last_unit(reader, lookup, strings));
		reader->in_last_unit.count = 0;
		if (reader->rows > ROWS_PER_SESSION && !reader->units.relocated) {
			debug_units_restart(&reader->units);
			reader->rows = 0;
		}
	}
	return NULL;
}

/* dwz moves what several files' debug data share into one more file, which libdw looks for. */
static struct error *check_shared_part(const struct reader *reader, struct line_lookup *lookup,
				       struct pool *strings, bool *is_wrong)
{
	const char *name;
	const void *wanted, *found;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(reader->units.dwarf, &name, &wanted);
	Dwarf *shared = size > 0 ? dwarf_getalt(reader->units.dwarf) : NULL;
	/* libdw opens the .gnu_debugaltlink path without checking the build id. */
	*is_wrong = shared && (dwelf_elf_gnu_build_id(dwarf_getelf(shared), &found) != size ||
			       memcmp(wanted, found, (size_t)size) != 0);
	if (size > 0 && (!shared || *is_wrong))
		TRY_ALLOC(lookup->missing_part =
				  pool_format(strings, "%s%s", name,
					      shared && shared != reader->units.dwarf
						      ? " (the file there is of another build)"
						      : ""));
	return NULL;
}

static void withdraw_answers(struct line_lookup *lookup)
{
	vector_for_each(query, &lookup->queries)
		*query = (struct line_query){
			.at = query->at, .is_entry = query->is_entry, .tag = query->tag};
	lookup->inlined.count = 0;
	table_clear(&lookup->checksums);
	lookup->missing_part = NULL;
	lookup->failure = WRITTEN_TO;
}

const char *line_lookup_md5(const struct line_lookup *lookup, const char *file)
{
	const struct source_checksum *known =
		lookup->checksums.count ? table_find(&lookup->checksums, &file) : NULL;
	return known ? known->md5 : NULL;
}

struct error *binary_find_lines(const struct binary *binary, struct line_lookup *lookup,
				struct pool *strings)
{
	struct reader reader DEINIT(reader_deinit) = {0};
	if (!lookup->queries.count || !binary->has_lines)
		return NULL;
	if (binary->go) {
		size_t unanswered;
		TRY(find_go_lines(binary->go, lookup, strings, &unanswered));
		if (binary_has_changed(binary))
			withdraw_answers(lookup);
		if (!unanswered || !debug_units_file(binary))
			return NULL;
	}
	TRY(debug_units_open(binary, &reader.units));
	lookup->file = debug_units_file(binary);
	if (!lookup->file) {
		lookup->failure = WRITTEN_TO;
		return NULL;
	}
	bool has_wrong_part = false;
	if (reader.units.dwarf)
		TRY(check_shared_part(&reader, lookup, strings, &has_wrong_part));
	if (has_wrong_part)
		lookup->failure = "part of its debug data is missing";
	else if (reader.units.dwarf)
		TRY(answer_all(&reader, lookup, strings));
	if (reader.units.failure)
		TRY_ALLOC(lookup->failure = pool_intern(strings, reader.units.failure->message));
	if (debug_units_are_stale(&reader.units, lookup->file))
		withdraw_answers(lookup);
	return NULL;
}

void line_lookup_deinit(struct line_lookup *lookup)
{
	vector_free(&lookup->queries);
	vector_free(&lookup->inlined);
	table_deinit(&lookup->checksums);
}
