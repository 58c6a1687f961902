/* A copy of /proc/kallsyms, which opimport may be given from another machine. */
#include "lib/symbols/kernel/kallsyms.h"
#include "tests/fuzz/fuzz.h"

static void look_up_all(const struct symtab *table)
{
	vector_for_each(entry, &table->entries) {
		struct code_address at = symtab_entry_address(table, entry);
		struct symtab_match match;
		struct text aliases DEINIT(text_deinit) = {0};
		if (!symtab_find(table, at, &match))
			continue;
		require(match.address <= at.address);
		symtab_add_aliases(table, &match, &aliases);
	}
}

static struct error *read_all(const char *path)
{
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	TRY(kallsyms_read(path, &kallsyms));
	require(kallsyms.text_start <= kallsyms.text_end);
	look_up_all(&kallsyms.core);
	kallsyms_find(path, "_stext");

	struct code_section sections[] = {{".text", 0xc000, 0xc800, false},
					  {".init.text", 0xd000, 0xd100, true}};
	struct loaded_module module = {.name = "m", .base = 0xc000, .size = 0x1000};
	module.sections.items = sections;
	module.sections.count = ARRAY_LENGTH(sections);
	struct symtab table DEINIT(symtab_deinit) = {0};
	TRY(kallsyms_module_symbols(&kallsyms, &module, &table));
	look_up_all(&table);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd CLEANUP(close) = file_of(data, size);
	require(!read_all(path_of_fd(fd).text));
	return 0;
}
