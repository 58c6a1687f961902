#include "daemon/probes/plan/match.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>

#include "daemon/probes/plan/advice.h"
#include "daemon/probes/plan/locate.h"
#include "lib/base/parse.h"

struct matcher {
	struct scope *scope;
	const struct pattern *pattern;
	struct table *matches;
	string_list *notes;
	size_t found;
	const char *unresolved; /* an IFUNC whose functions we could not find */
};

static struct error *add(struct matcher *matcher, struct match match)
{
	bool is_new;
	struct match *entry = table_upsert(matcher->matches, &match.key, &is_new);
	TRY_ALLOC(entry);
	matcher->found++;
	match.is_named = !pattern_has_wildcard(matcher->pattern);
	TRY_ALLOC(match.name = pool_intern_bytes(matcher->scope->strings, match.name,
						 strcspn(match.name, "@")));
	if (is_new || (match.is_named && !entry->is_named))
		*entry = match;
	return NULL;
}

struct own_library {
	const struct stat *wanted;
	const char *name;
};

static int find_own_library(struct dl_phdr_info *object, size_t size, void *context)
{
	struct own_library *own = context;
	struct stat status;
	(void)size;
	if (!stat(object->dlpi_name, &status) && status.st_dev == own->wanted->st_dev &&
	    status.st_ino == own->wanted->st_ino)
		own->name = object->dlpi_name;
	return own->name != NULL;
}

uint64_t resolve_ifunc_here(const struct scope_image *image, const char *name)
{
	struct own_library own = {&image->status, NULL};
	dl_iterate_phdr(find_own_library, &own);
	void *library = own.name ? dlopen(own.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (!library)
		return 0;
	void *function = dlsym(library, path_format("%.*s", (int)strcspn(name, "@"), name).text);
	Dl_info info;
	struct link_map *holder;
	bool is_in_image = function &&
			   dladdr1(function, &info, (void **)&holder, RTLD_DL_LINKMAP) &&
			   !strcmp(info.dli_fname, own.name);
	uint64_t address = is_in_image ? (uintptr_t)function - holder->l_addr : 0;
	dlclose(library);
	return address;
}

/* The symbol is a resolver, which runs once. Calls go to the function that it chose. */
static struct error *add_ifunc(struct matcher *matcher, struct scope_image *image,
			       const struct symtab *symbols, const char *name)
{
	struct symtab_match chosen;
	struct code_address at = {NULL, resolve_ifunc_here(image, name)};
	if (at.address && symtab_find(symbols, at, &chosen) && chosen.address == at.address) {
		TRY(add(matcher, (struct match){{image, at}, name, chosen.size, false}));
		const char *note = pool_format(
			matcher->scope->strings,
			"%s is an IFUNC; what is probed is the version for this CPU, %s",
			matcher->pattern->name,
			chosen.name ? chosen.name : "which has no name of its own");
		TRY_ALLOC(note);
		bool is_repeat = matcher->notes->count &&
				 matcher->notes->items[matcher->notes->count - 1] == note;
		return pattern_has_wildcard(matcher->pattern) || is_repeat
			       ? NULL
			       : vector_push(matcher->notes, note);
	}
	/* The compiler names its versions "sum.avx2" and "sum.default". */
	size_t before = matcher->found, length = strlen(name);
	vector_for_each(entry, &symbols->entries) {
		if (starts_with(entry->name, name) && entry->name[length] == '.' &&
		    !symbol_is_fragment(entry->name) &&
		    !traits_has_resolver(&image->traits, entry->start))
			TRY(add(matcher, (struct match){{image, {NULL, entry->start}},
							entry->name,
							entry->end - entry->start,
							false}));
	}
	matcher->unresolved = matcher->found == before ? name : matcher->unresolved;
	return NULL;
}

/* A function with no name, by the address that the reports show for it. */
static struct error *match_address(struct matcher *matcher, struct scope_image *image,
				   const struct symtab *symbols, uint64_t address)
{
	struct symtab_match found;
	struct code_address at = {NULL, address};
	if (image->kind != IMAGE_FILE || !symtab_find(symbols, at, &found) || !found.size)
		return NULL;
	struct address_range function = symtab_unwind_neighbours(symbols, address).last;
	bool is_start = found.name ? found.address == address
				   : function.start == address && function.end > address;
	struct path name = path_format("%s+0x%" PRIx64, image->name, address);
	return is_start ? add(matcher, (struct match){{image, at},
						      found.name ? found.name : name.text,
						      found.size,
						      false})
			: NULL;
}

static struct error *match_in(struct matcher *matcher, struct scope_image *image)
{
	const struct symtab *symbols;
	TRY(scope_symbols(matcher->scope, image, &symbols));
	uint64_t address;
	if (starts_with(matcher->pattern->name, "0x") &&
	    parse_unsigned(matcher->pattern->name, &address))
		return match_address(matcher, image, symbols, address);
	bool is_wild = pattern_has_wildcard(matcher->pattern);
	vector_for_each(entry, &symbols->entries) {
		bool may_be_label = image->kind == IMAGE_FILE && !entry->sized;
		if ((is_wild && may_be_label) ||
		    !pattern_matches_function(matcher->pattern, entry->name) ||
		    symbol_is_fragment(entry->name))
			continue;
		if (traits_has_resolver(&image->traits, entry->start))
			TRY(add_ifunc(matcher, image, symbols, entry->name));
		else
			TRY(add(matcher,
				(struct match){{image, symtab_entry_address(symbols, entry)},
					       entry->name,
					       entry->end - entry->start,
					       false}));
	}
	return NULL;
}

/* glibc's loader has copies of some of libc's functions, which a bare name does not mean. */
static struct error *match_in_all(struct matcher *matcher, const image_list *images)
{
	for (int loaders = 0; loaders < 2 && !matcher->found; loaders++) {
		vector_for_each(image, images) {
			if (!(*image)->arch)
				return error_new(
					"%s is for a kind of CPU on which we cannot probe; x86 and arm64 are understood",
					(*image)->name);
			if ((!matcher->pattern->image && starts_with((*image)->name, "ld-linux")) ==
			    loaders)
				TRY(match_in(matcher, *image));
		}
	}
	return NULL;
}

struct error *match_pattern(struct scope *scope, const struct pattern *pattern,
			    struct table *matches, string_list *notes)
{
	struct matcher matcher = {scope, pattern, matches, notes, 0, NULL};
	image_list images CLEANUP_VECTOR = {0};
	TRY(locate_images(scope, pattern, &images));
	TRY(match_in_all(&matcher, &images));
	if (!matcher.found && !matcher.unresolved && !pattern->image) {
		image_list further CLEANUP_VECTOR = {0};
		TRY(locate_further_images(scope, &further));
		TRY(match_in_all(&matcher, &further));
	}
	/* "parse" will do for "rows::Parser::parse", unless some function has that very name. */
	struct path in_any_scope = path_format("*::%s", pattern->name);
	struct pattern qualified = {pattern->text, in_any_scope.text, pattern->image};
	matcher.pattern = &qualified;
	if (!matcher.found && !matcher.unresolved)
		TRY(match_in_all(&matcher, &images));
	if (matcher.found)
		return NULL;
	if (matcher.unresolved)
		return error_new(
			"%s is an IFUNC, which only chooses a function at load time; name the versions that it chooses from, which --list '*%s*' may show",
			pattern->name, pattern->name);
	return explain_no_match(scope, pattern, &images);
}
