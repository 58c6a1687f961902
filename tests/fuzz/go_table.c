/* The input as a Go binary: its names, lines, inlined calls and unwind rules. */
#include "lib/symbols/dwarf/go_lines.h"
#include "lib/symbols/go/go_calls.h"
#include "lib/symbols/go/go_names.h"
#include "lib/symbols/go/go_rules.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_FUNCTIONS = 16,
	MAX_PLACES = 24
};

static struct error *read_functions(struct go_table *table, const struct elf_file *file,
				    struct line_lookup *lookup)
{
	const struct unwind_arch *arch = file->header.e_machine == EM_AARCH64 ? &unwind_arch_arm64
					 : file->header.e_machine == EM_386   ? &unwind_arch_i386
									      : &unwind_arch_x86_64;
	struct segment_reader code DEINIT(segment_reader_deinit) = {0};
	TRY(segment_reader_init(&code, file, 256));
	struct go_function function;
	uint64_t first = 0, site = 0;
	for (size_t i = 0; i < go_table_count(table) && i < MAX_FUNCTIONS; i++) {
		if (!go_table_function(table, i, &function))
			continue;
		require(function.start <= function.end);
		first = first ? first : function.start;
		for (uint64_t at = function.start; at - function.start < MAX_PLACES; at++) {
			struct unwind_rule rule = go_rule_at(table, &code, arch, at);
			require(rule.kind == RULE_MISSING || rule.kind == RULE_UNUSABLE || rule.go);
			go_find_route(table, &code, arch, at, first, &site);
			TRY(vector_push(&lookup->queries,
					(struct line_query){.at.address = at,
							    .is_entry = at == function.start}));
		}
	}
	return NULL;
}

static struct error *read_table(struct go_table *table, const struct elf_file *file)
{
	struct symtab symbols DEINIT(symtab_deinit) = {.name_limit = 1 << 20};
	struct line_lookup lookup DEINIT(line_lookup_deinit) = {0};
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list holders CLEANUP_VECTOR = {0};
	/* The second time, it meets symbols that are there already. */
	for (int i = 0; i < 2; i++)
		TRY(go_add_symbols(table, &symbols));
	TRY(symtab_finish(&symbols));
	TRY(read_functions(table, file, &lookup));
	TRY(find_go_lines(table, &lookup, &strings, &(size_t){0}));
	vector_for_each(query, &lookup.queries)
		require(query->inlined <= lookup.inlined.count &&
			(!query->file || query->line > 0));
	for (size_t i = 0; i < lookup.inlined.count; i++)
		require(lookup.inlined.items[i].parent <= i && lookup.inlined.items[i].name);
	return go_find_holders(table, "main.inner", 4, &strings, &holders);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file *file CLEANUP(elf_file_close) = NULL;
	struct go_table *table CLEANUP(go_table_close) = NULL;
	error_free(elf_file_adopt(file_of(data, size), "input", &file));
	if (file)
		require(!go_table_open(file, &table));
	if (table)
		require(!read_table(table, file));
	return 0;
}
