#include "lib/symbolize/symbol_versions.h"

#include "lib/base/text.h"

struct namesakes {
	struct namesake_key {
		const char *path, *build_id, *bare_name;
	} key;
	uint64_t address;
	bool are_several;
};

/* Where the version starts, or NULL. */
static const char *find_version(const struct profile *profile, const struct symbol *symbol)
{
	const char *at = strchr(symbol->name, '@');
	bool is_elf = profile->images.items[symbol->image].kind == IMAGE_FILE && symbol->named;
	return is_elf && at && at > symbol->name && !ends_with(at, "@plt") && !strpbrk(at, "/ ")
		       ? at
		       : NULL;
}

static struct error *make_key(struct profile *profile, const struct symbol *symbol,
			      struct namesake_key *key)
{
	const struct image *image = &profile->images.items[symbol->image];
	const char *version = find_version(profile, symbol);
	*key = (struct namesake_key){image->path, image->build_id, symbol->name};
	if (version)
		TRY_ALLOC(key->bare_name = pool_intern_bytes(&profile->strings, symbol->name,
							     (size_t)(version - symbol->name)));
	return NULL;
}

static struct error *hide_version(struct pool *strings, struct symbol *symbol,
				  const char *bare_name)
{
	const char *version = symbol->name + strlen(bare_name);
	if (symbol->demangled && ends_with(symbol->demangled, version))
		TRY_ALLOC(symbol->demangled =
				  pool_intern_bytes(strings, symbol->demangled,
						    strlen(symbol->demangled) - strlen(version)));
	TRY_ALLOC(symbol->aliases =
			  pool_format(strings, "%s%s%s", symbol->name, symbol->aliases ? " " : "",
				      or_empty(symbol->aliases)));
	symbol->name = bare_name;
	return NULL;
}

struct error *symbol_hide_default_version(struct pool *strings, struct symbol *symbol)
{
	const char *version = strstr(symbol->name, "@@");
	if (!version || version == symbol->name)
		return NULL;
	const char *bare_name =
		pool_intern_bytes(strings, symbol->name, (size_t)(version - symbol->name));
	TRY_ALLOC(bare_name);
	return hide_version(strings, symbol, bare_name);
}

struct error *profile_hide_symbol_versions(struct profile *profile)
{
	struct table versioned DEINIT(table_deinit) = TABLE_OF(struct namesakes);
	struct namesake_key key;
	profile_for_each(symbol, &profile->symbols) {
		if (!find_version(profile, symbol))
			continue;
		TRY(make_key(profile, symbol, &key));
		struct namesakes *entry = table_upsert(&versioned, &key, NULL);
		TRY_ALLOC(entry);
		entry->address = symbol->address;
	}
	if (!versioned.count)
		return NULL;
	profile_for_each(symbol, &profile->symbols) {
		TRY(make_key(profile, symbol, &key));
		struct namesakes *entry = table_find(&versioned, &key);
		if (entry && entry->address != symbol->address)
			entry->are_several = true;
	}
	profile_for_each(symbol, &profile->symbols) {
		const char *version = find_version(profile, symbol);
		if (!version)
			continue;
		TRY(make_key(profile, symbol, &key));
		const struct namesakes *entry = table_find(&versioned, &key);
		if (version[1] == '@' || !entry->are_several)
			TRY(hide_version(&profile->strings, symbol, key.bare_name));
	}
	return NULL;
}
