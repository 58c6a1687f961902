/* A program or module: its symbols, unwind rules, lines and signatures, packed or not. */
#include "lib/symbols/calls/function_info.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/elf/decompress.h"
#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/unwind/unwind_table.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_PLACES = 200,
	STEP = 3
};

static struct error *look_up(const struct binary *binary, struct code_address at, bool is_entry,
			     struct line_lookup *lookup)
{
	struct symtab_match match;
	struct text aliases DEINIT(text_deinit) = {0}, readable DEINIT(text_deinit) = {0};
	if (symtab_find(&binary->symbols, at, &match)) {
		require(match.address <= at.address);
		symtab_add_aliases(&binary->symbols, &match, &aliases);
		demangle(or_empty(match.name), &readable);
	}
	return vector_push(&lookup->queries, (struct line_query){.at = at, .is_entry = is_entry});
}

static struct error *find_lines(const struct binary *binary, struct pool *strings)
{
	struct line_lookup lookup DEINIT(line_lookup_deinit) = {0};
	vector_for_each(entry, &binary->symbols.entries) {
		struct code_address at = symtab_entry_address(&binary->symbols, entry);
		for (int i = 0; i < 8 && lookup.queries.count < MAX_PLACES; i++, at.address += STEP)
			TRY(look_up(binary, at, !i, &lookup));
	}
	TRY(binary_find_lines(binary, &lookup, strings));
	/* The writer indexes by these unchecked. */
	vector_for_each(query, &lookup.queries)
		require(query->inlined <= lookup.inlined.count);
	for (size_t i = 0; i < lookup.inlined.count; i++)
		require(lookup.inlined.items[i].parent <= i && lookup.inlined.items[i].name);
	return NULL;
}

static struct error *describe_functions(const struct binary *binary, struct pool *strings)
{
	struct function_info *info CLEANUP(function_info_close) = NULL;
	TRY(function_info_open(binary, strings, &info));
	for (size_t i = 0; i < binary->symbols.entries.count && i < 8; i++) {
		struct code_address at =
			symtab_entry_address(&binary->symbols, &binary->symbols.entries.items[i]);
		statement_list statements CLEANUP_VECTOR = {0};
		string_list holders CLEANUP_VECTOR = {0};
		TRY(function_signature(info, at, &call_arch_x86_64, false, &(struct signature){0}));
		TRY(function_statements(info, at, &statements));
		TRY(function_inlined_nearby(info, at, &holders));
	}
	return NULL;
}

static struct error *find_rules(const struct binary *binary)
{
	const struct unwind_arch *const arches[] = {&unwind_arch_x86_64, &unwind_arch_i386,
						    &unwind_arch_arm64};
	struct unwind_table *table;
	TRY(unwind_table_open(binary_code(binary).fd, &table));
	uint64_t start = binary->segments.count ? binary->segments.items[0].offset : 0;
	for (uint64_t i = 0; i < MAX_PLACES * ARRAY_LENGTH(arches); i++) {
		struct unwind_rule rule = unwind_table_rule(table, arches[i / MAX_PLACES],
							    start + i % MAX_PLACES * STEP);
		for (int r = 0; r < UNWIND_REGISTERS; r++)
			require(rule.registers[r].base <= UNWIND_NOTHING);
	}
	unwind_table_close(table);
	return NULL;
}

static struct error *read_all(const uint8_t *data, size_t size)
{
	int fd;
	if (is_compressed(data, size))
		TRY(decompress(data, size, &fd));
	else
		fd = file_of(data, size);
	struct stat status;
	require(!fstat(fd, &status));
	/* As an empty archive, so that no path in the input is opened. */
	struct finder finder DEINIT(finder_deinit) = {.root = "/nonexistent", .is_archive = true};
	struct binary_request request = {.kind = BINARY_PROGRAM,
					 .path = "/nonexistent/program",
					 .stamp = file_stamp(&status)};
	struct binary *binary CLEANUP(binary_close) = NULL;
	struct pool strings DEINIT(pool_deinit) = {0};
	TRY(binary_open(&finder, &request, fd, &binary));
	if (!binary->found)
		return NULL;
	TRY(find_rules(binary));
	TRY(find_lines(binary, &strings));
	return describe_functions(binary, &strings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	error_free(read_all(data, size));
	return 0;
}
