#include "report/load/label_sets.h"

#include <inttypes.h>
#include <strings.h>

const char *label_set_value(const struct profile *profile, row_id set, const char *key)
{
	label_set_for_each(label, profile, set) {
		if (!strcmp(label->key, key))
			return label->value;
	}
	return NULL;
}

bool label_key_has_value(const struct profile *profile, const char *key, const char *value)
{
	profile_for_each(label, &profile->labels) {
		if (label->value && !strcmp(label->value, value) && !strcmp(label->key, key))
			return true;
	}
	return false;
}

static const char *without_field_prefix(const char *key)
{
	return key + (starts_with(key, FIELD_KEY_PREFIX) ? strlen(FIELD_KEY_PREFIX) : 0);
}

const char *find_label_key(const struct profile *profile, const char *key)
{
	const char *found = NULL;
	profile_for_each(label, &profile->labels) {
		if (!strcmp(label->key, key))
			return label->key;
		found = !found && !strcasecmp(without_field_prefix(label->key),
					      without_field_prefix(key))
				? label->key
				: found;
	}
	/* Waits with states can have wakers, even if none was seen. */
	if (!found && !strcasecmp(key, WAKER_LABEL) && find_label_key(profile, STATE_LABEL))
		return WAKER_LABEL;
	return found;
}

struct error *list_label_keys(const struct profile *profile, string_list *keys)
{
	struct table seen DEINIT(table_deinit) = SET_OF(const char *);
	profile_for_each(label, &profile->labels) {
		bool is_new;
		TRY_ALLOC(table_upsert(&seen, &label->key, &is_new));
		if (is_new)
			TRY(vector_push(keys, label->key));
	}
	return NULL;
}

struct error *name_code_labels(struct profile *profile)
{
	profile_for_each(label, &profile->labels) {
		const struct frame *frame = &profile->frames.items[label->frame];
		const struct symbol *symbol = &profile->symbols.items[frame->symbol];
		const struct image *image = &profile->images.items[frame->image];
		/* The name of stripped code is an offset already. */
		if (frame->symbol && !symbol->named)
			TRY_ALLOC(label->value = pool_format(
					  &profile->strings, "%s%s%s+0x%" PRIx64, image->name,
					  symbol->section ? ":" : "", or_empty(symbol->section),
					  image->base + frame->address));
		else if (frame->symbol)
			TRY_ALLOC(label->value = pool_format(&profile->strings, "%s+0x%" PRIx64,
							     symbol_readable_name(symbol),
							     frame->address - symbol->address));
		else if (label->frame && frame->address)
			TRY_ALLOC(label->value = pool_format(&profile->strings, "%s+0x%" PRIx64,
							     image->name, frame->address));
	}
	return NULL;
}
