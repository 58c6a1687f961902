#include "lib/symbols/kernel/kallsyms.h"

#include <ctype.h>
#include <linux/capability.h>

#include "lib/base/machine.h"

/* "ffffffffc0a01000 t name\t[module]" */
bool kallsyms_parse_line(char *line, struct listed_symbol *listed)
{
	char *rest = line + strspn(line, " ");
	*listed = (struct listed_symbol){0};
	/* strtoull would take a fifth of the time. */
	for (; isxdigit((unsigned char)*rest); rest++)
		listed->symbol.address = listed->symbol.address << 4 |
					 (unsigned)((*rest & 0xf) + (*rest > '9' ? 9 : 0));
	if (rest == line || strnlen(rest, 4) < 4)
		return false;
	char type = rest[1];
	listed->is_code = type == 't' || type == 'T' || type == 'w' || type == 'W';
	listed->symbol.binding = type == 't'   ? BINDING_LOCAL
				 : type == 'T' ? BINDING_GLOBAL
					       : BINDING_WEAK;
	rest += 3;
	listed->symbol.name = rest;
	rest += strcspn(rest, " \t\r\n");
	if (rest[0] == '\t' && rest[1] == '[') {
		listed->symbol.module = rest + 2;
		rest[strcspn(rest, "]")] = '\0';
	}
	*rest = '\0';
	return true;
}

static struct error *add_module_symbol(struct kallsyms *kallsyms, struct module_symbol symbol)
{
	if (*symbol.name == '$' || starts_with(symbol.name, ".L"))
		return NULL;
	TRY(pool_adopt(&kallsyms->strings, &symbol.module));
	TRY_ALLOC(symbol.name = pool_copy(&kallsyms->strings, symbol.name, strlen(symbol.name)));
	return vector_push(&kallsyms->module_symbols, symbol);
}

static struct error *add_core_symbol(struct kallsyms *kallsyms, const struct module_symbol *symbol)
{
	struct symtab_input input = {.at.address = symbol->address,
				     .name = symbol->name,
				     .limit = UINT64_MAX,
				     .binding = symbol->binding};
	return symtab_add(&kallsyms->core, &input);
}

/* Names that share _stext's address may come before it, so this waits until all are read. */
static struct error *make_core_relative(struct kallsyms *kallsyms)
{
	size_t kept = 0;
	vector_for_each(entry, &kallsyms->core.entries) {
		if (entry->start < kallsyms->text_start || entry->start >= kallsyms->text_end)
			continue;
		entry->start -= kallsyms->text_start;
		entry->end = kallsyms->text_end - kallsyms->text_start;
		kallsyms->core.entries.items[kept++] = *entry;
	}
	kallsyms->core.entries.count = kept;
	return symtab_finish(&kallsyms->core);
}

static struct error *read_list(FILE *file, struct kallsyms *kallsyms, bool wants_modules)
{
	char line[1024];
	struct listed_symbol listed;
	while (fgets_unlocked(line, sizeof(line), file)) {
		if (!kallsyms_parse_line(line, &listed))
			continue;
		const struct module_symbol *symbol = &listed.symbol;
		if (symbol->module) {
			if (listed.is_code)
				TRY(add_module_symbol(kallsyms, *symbol));
		} else if (!strcmp(symbol->name, "_etext")) {
			kallsyms->text_end = symbol->address;
			if (!wants_modules)
				break;
		} else if (listed.is_code && !kallsyms->text_end) {
			if (!symbol->address)
				break;
			if (!strcmp(symbol->name, "_stext"))
				kallsyms->text_start = symbol->address;
			TRY(add_core_symbol(kallsyms, symbol));
		}
	}
	if (!kallsyms->text_start || kallsyms->text_end <= kallsyms->text_start)
		kallsyms->text_start = kallsyms->text_end = 0;
	TRY(make_core_relative(kallsyms));
	return NULL;
}

struct error *kallsyms_read(const char *path, struct kallsyms *kallsyms)
{
	/* procfs suggests 1 KiB, and at each read the kernel searches for its place again. */
	char buffer[4096];
	FILE *file CLEANUP(fclose) = fopen(path, "re");
	if (!file)
		return NULL;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	module_list before DEINIT(modules_free) = {0}, after DEINIT(modules_free) = {0};
	TRY(modules_read(&before));
	vector_for_each(module, &before)
		module->build_id = module_read_build_id(module->name);
	TRY(read_list(file, kallsyms, before.count > 0));
	TRY(modules_read(&after));
	vector_for_each(module, &before) {
		const struct loaded_module *still = modules_find(&after, module->name);
		if (still && still->base == module->base)
			TRY(vector_push(&kallsyms->modules, *module));
	}
	return NULL;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	symtab_deinit(&kallsyms->core);
	cached_file_close(&kallsyms->cached);
	pool_deinit(&kallsyms->strings);
	vector_free(&kallsyms->module_symbols);
	modules_free(&kallsyms->modules);
	kallsyms->text_start = kallsyms->text_end = 0;
}

uint64_t kallsyms_find(const char *path, const char *name)
{
	FILE *file CLEANUP(fclose) = fopen(path, "re");
	char line[1024];
	struct listed_symbol listed;
	while (file && fgets_unlocked(line, sizeof(line), file)) {
		if (kallsyms_parse_line(line, &listed) && !strcmp(listed.symbol.name, name))
			return listed.symbol.address;
	}
	return 0;
}

bool kallsyms_has_module(const struct kallsyms *kallsyms, const struct loaded_module *module)
{
	const struct loaded_module *listed = modules_find(&kallsyms->modules, module->name);
	return listed && listed->base == module->base &&
	       !strcmp(listed->build_id.text, module->build_id.text);
}

struct error *kallsyms_module_symbols(const struct kallsyms *kallsyms,
				      const struct loaded_module *module, struct symtab *table)
{
	vector_for_each(symbol, &kallsyms->module_symbols) {
		if (strcmp(symbol->module, module->name) != 0)
			continue;
		vector_for_each(section, &module->sections) {
			if (symbol->address < section->start || symbol->address >= section->end)
				continue;
			struct symtab_input input = {
				.at = {section->name, symbol->address - section->start},
				.name = symbol->name,
				.limit = section->end - section->start,
				.binding = symbol->binding,
			};
			TRY(symtab_add(table, &input));
		}
	}
	return symtab_finish(table);
}

const char *kallsyms_hidden_remedy(void)
{
	long long restriction = kernel_setting("kptr_restrict", 0);
	if (access(KALLSYMS_PATH, R_OK))
		return "use a kernel built with CONFIG_KALLSYMS, with /proc mounted";
	if (have_capability(CAP_SYSLOG))
		return "run 'sysctl kernel.kptr_restrict=1'";
	if (restriction >= 2)
		return "run 'sudo sysctl kernel.kptr_restrict=1' and record with sudo";
	return restriction ? "record with sudo or CAP_SYSLOG"
			   : "record with sudo or CAP_SYSLOG, or run "
			     "'sudo sysctl kernel.perf_event_paranoid=1'";
}
