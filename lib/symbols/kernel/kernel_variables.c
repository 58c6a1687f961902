#include "lib/symbols/kernel/kernel_variables.h"

#include "lib/base/radix.h"

/* Each module's sections are allocated by the page, and nothing marks where they end. */
enum {
	SMALLEST_PAGE = 4096
};

/* The linker script's labels for regions, such as __bss_start and __start_rodata. */
static bool is_marker(const char *name)
{
	static const char *const labels[] = {"_sdata", "_edata", "_end", "_etext"};
	for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
		if (!strcmp(name, labels[i]))
			return true;
	}
	return *name == '$' || *name == '.' || starts_with(name, "__start") ||
	       starts_with(name, "__stop") || starts_with(name, "__end") ||
	       (starts_with(name, "__") && (ends_with(name, "_start") || ends_with(name, "_end") ||
					    ends_with(name, "_begin") || ends_with(name, "_stop")));
}

static struct error *add_symbol(struct kernel_variables *variables, struct listed_symbol listed,
				bool *was_code)
{
	struct module_symbol symbol = listed.symbol;
	if (!symbol.module && !strcmp(symbol.name, "_stext"))
		variables->start = symbol.address;
	/* Per-CPU variables are listed before it, by their offsets. */
	if (!variables->start)
		return NULL;
	if (!symbol.module && symbol.address > variables->end)
		variables->end = symbol.address;
	/* The core's symbols come in order, so its first function in a row stands for the rest. */
	bool is_needless = listed.is_code && *was_code && !symbol.module;
	*was_code = listed.is_code;
	if (is_needless)
		return NULL;
	TRY(pool_adopt(&variables->strings, &symbol.module));
	if (listed.is_code || is_marker(symbol.name))
		symbol.name = NULL;
	else
		TRY_ALLOC(symbol.name =
				  pool_copy(&variables->strings, symbol.name, strlen(symbol.name)));
	return vector_push(&variables->symbols, symbol);
}

struct error *kernel_variables_read(const char *path, struct kernel_variables *variables)
{
	FILE *file CLEANUP(fclose) = fopen(path, "re");
	char line[1024];
	struct listed_symbol listed;
	bool was_code = false;
	while (file && fgets_unlocked(line, sizeof(line), file)) {
		if (kallsyms_parse_line(line, &listed))
			TRY(add_symbol(variables, listed, &was_code));
	}
	TRY_ALLOC(radix_sort_vector(&variables->symbols, address));
	return NULL;
}

void kernel_variables_deinit(struct kernel_variables *variables)
{
	pool_deinit(&variables->strings);
	vector_free(&variables->symbols);
	*variables = (struct kernel_variables){0};
}

const struct module_symbol *kernel_variables_find(const struct kernel_variables *variables,
						  uint64_t address)
{
	const struct module_symbol *symbols = variables->symbols.items;
	size_t after = vector_count_up_to(&variables->symbols, address, address);
	if (!after)
		return NULL;
	const struct module_symbol *found = &symbols[after - 1];
	while (!found->name && found > symbols && found[-1].address == found->address)
		found--;
	bool is_bounded =
		after < variables->symbols.count && symbols[after].module == found->module;
	return found->name && (is_bounded ||
			       address / SMALLEST_PAGE == found->address / SMALLEST_PAGE)
		       ? found
		       : NULL;
}
