/* The labels of a profile's samples. */
#ifndef OPLITE_REPORT_LOAD_LABEL_SETS_H
#define OPLITE_REPORT_LOAD_LABEL_SETS_H

#include "lib/base/text.h"
#include "lib/store/read/profile.h"

/* Each label of a set in turn, the last that was added first. */
#define label_set_for_each(item, profile, set)                                                     \
	for (const struct label *(item) = &(profile)->labels.items[set]; (item)->key;              \
	     (item) = &(profile)->labels.items[(item)->parent])

/* NULL if the set lacks that key. The value is interned in the profile. */
const char *label_set_value(const struct profile *profile, row_id set, const char *key);
bool label_key_has_value(const struct profile *profile, const char *key, const char *value);
/* The key as the profile spells it, whatever its case and FIELD_KEY_PREFIX; NULL if it has none. */
const char *find_label_key(const struct profile *profile, const char *key);
/* Adds each key once, in the order of their first use. */
struct error *list_label_keys(const struct profile *profile, string_list *keys);
/* Once the frames have their best names: gives a code address a value such as "main+0x1a". */
struct error *name_code_labels(struct profile *profile);

#endif
