#include "daemon/probes/plan/call_targets.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

uint64_t function_address(const struct scope *scope, const struct match *function)
{
	return function->key.image->kind == IMAGE_FILE
		       ? function->key.at.address
		       : scope_place(scope, function->key.image, function->key.at);
}

static struct error *find_in(struct scope *scope, struct scope_image *image, struct code_address at,
			     struct match *function)
{
	const struct symtab *symbols;
	struct symtab_match found;
	TRY(scope_symbols(scope, image, &symbols));
	if (!symtab_find(symbols, at, &found) || !found.size || found.is_gap)
		return NULL;
	at.address = found.address;
	if (found.name)
		at = symtab_entry_address(symbols, found.entry);
	const char *name =
		!found.name ? pool_format(scope->strings, "%s+0x%" PRIx64, image->name, at.address)
		: ends_with(found.name, "@plt")
			? pool_intern(scope->strings, found.name)
			: pool_intern_bytes(scope->strings, found.name, strcspn(found.name, "@"));
	TRY_ALLOC(name);
	*function = (struct match){{image, at}, name, found.size, false};
	return NULL;
}

static struct error *find_in_module(struct scope *scope, struct scope_image *image,
				    uint64_t address, struct match *function)
{
	const struct symtab *symbols;
	TRY(scope_symbols(scope, image, &symbols));
	struct code_address at = {NULL, UINT64_MAX};
	vector_for_each(section, &image->layout.sections) {
		if (address - section->start < at.address)
			at = (struct code_address){section->name, address - section->start};
	}
	return at.section ? find_in(scope, image, at, function) : NULL;
}

struct error *find_function_at(struct scope *scope, struct scope_image *from, uint64_t address,
			       struct match *function)
{
	const struct kallsyms *kallsyms = &scope->kallsyms;
	*function = (struct match){0};
	if (from->kind == IMAGE_FILE)
		return find_in(scope, from, (struct code_address){NULL, address}, function);
	bool is_core = address >= kallsyms->text_start && address < kallsyms->text_end;
	const struct module_symbol *nearest = NULL;
	vector_for_each(symbol, &kallsyms->module_symbols) {
		if (symbol->address <= address && (!nearest || symbol->address > nearest->address))
			nearest = symbol;
	}
	vector_for_each(image, &scope->images) {
		if (is_core && (*image)->kind == IMAGE_KERNEL)
			return find_in(scope, *image,
				       (struct code_address){NULL, address - kallsyms->text_start},
				       function);
		if (!is_core && nearest && same_text((*image)->module, nearest->module))
			return find_in_module(scope, *image, address, function);
	}
	return NULL;
}

/* "name" or "name@@DEFAULT_VERSION"; failing those, "name@OLD_VERSION". */
static const struct symtab_entry *find_export(const struct symtab *symbols, const char *name)
{
	const struct symtab_entry *old = NULL;
	size_t length = strlen(name);
	vector_for_each(entry, &symbols->entries) {
		if (entry->binding == BINDING_LOCAL || !starts_with(entry->name, name))
			continue;
		const char *version = entry->name + length;
		if (!*version || starts_with(version, "@@"))
			return entry;
		if (*version == '@' && strcmp(version, "@plt") != 0)
			old = entry;
	}
	return old;
}

struct error *resolve_plt_stub(struct scope *scope, struct match *function)
{
	const char *name =
		pool_intern_bytes(scope->strings, function->name, strcspn(function->name, "@"));
	TRY_ALLOC(name);
	/* A command's images are in the loader's search order. */
	vector_for_each(each, &scope->images) {
		struct scope_image *image = *each;
		const struct symtab *symbols;
		if ((!image->is_loaded && image != function->key.image) ||
		    image->arch != function->key.image->arch)
			continue;
		TRY(scope_symbols(scope, image, &symbols));
		const struct symtab_entry *entry = find_export(symbols, name);
		if (!entry)
			continue;
		struct code_address at = {NULL, entry->start};
		if (traits_has_resolver(&image->traits, at.address))
			at.address = resolve_ifunc_here(image, name);
		struct match found = {0};
		if (at.address)
			TRY(find_in(scope, image, at, &found));
		found.name = name;
		if (found.key.image && found.key.at.address == at.address)
			*function = found;
		break;
	}
	return NULL;
}

struct error *read_kernel_code(uint64_t address, void *bytes, size_t size)
{
	int fd CLEANUP(close) = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return error_os(
			errno,
			"--callees reads the kernel's code from /proc/kcore, which needs CONFIG_PROC_KCORE and CAP_SYS_RAWIO");
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr part;
		if (pread(fd, &part, sizeof(part), (off_t)(header.e_phoff + i * sizeof(part))) ==
			    sizeof(part) &&
		    part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz &&
		    pread(fd, bytes, size, (off_t)(part.p_offset + address - part.p_vaddr)) ==
			    (ssize_t)size)
			return NULL;
	}
	return error_new("/proc/kcore has no code at 0x%" PRIx64, address);
}
