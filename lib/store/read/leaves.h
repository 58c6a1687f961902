/*
 * Loads frames and stacks for a report that asks only in which function each sample fell. All the
 * addresses of a function become one frame, and each frame is the only stack that ends in it. A
 * compiler has ten addresses or more for each function. Private to lib/store.
 */
#ifndef OPLITE_STORE_READ_LEAVES_H
#define OPLITE_STORE_READ_LEAVES_H

#include "lib/store/read/profile.h"
#include "lib/store/schema.h"

/* Once the file's runs and events are loaded. Waits and timed calls need their callers. */
bool leaves_suffice(const struct profile *profile);
/* The columns that leaves_add looks at. */
bool leaves_need_column(enum table_id table, const struct column *column);
/*
 * Takes the file's next frames or stacks, and notes in file->leaves what each has become. `known`
 * is for its own use, and starts empty.
 */
struct error *leaves_add(struct profile *profile, struct profile_file *file, enum table_id table,
			 const void *rows, size_t count, id_list *known);

#endif
