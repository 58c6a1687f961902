#include "lib/store/combine/join.h"

#include "lib/store/schema.h"

#define ANY_ROW(id, type, member) struct type member;
union any_row {
	STORE_TABLES(ANY_ROW)
	/* An image's run says which kernel and machine it is for, so those are part of its key. */
	struct image_key {
		struct image image;
		const char *kernel_release, *architecture;
	} image_key;
};

static bool is_shared(enum table_id table)
{
	return table == TABLE_IMAGE || table == TABLE_SOURCE_FILE || table == TABLE_SYMBOL ||
	       table == TABLE_INLINING || table == TABLE_FRAME || table == TABLE_STACK ||
	       table == TABLE_LABEL || table == TABLE_APP;
}

void id_maps_deinit(struct id_maps *maps)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		vector_free(&maps->of[table]);
}

void id_maps_shrink(struct id_maps *maps)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if (table != TABLE_RUN && table != TABLE_EVENT && table != TABLE_TASK)
			vector_free(&maps->of[table]);
	}
}

void joiner_deinit(struct joiner *joiner)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		table_deinit(&joiner->shared[table]);
}

const void *profile_rows(const struct profile *profile, enum table_id table, size_t *count)
{
#define ROWS_OF(id, type, member)                                                                  \
	case id:                                                                                   \
		*count = profile->member.count;                                                    \
		return profile->member.items;

	switch (table) {
		STORE_TABLES(ROWS_OF)
	default:
		*count = 0;
		return NULL;
	}
}

bool move_references(enum table_id table, void *row, const struct id_maps *maps)
{
	const struct table_layout *layout = &table_layouts[table];
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		if (column->type != COLUMN_REFERENCE)
			continue;
		row_id *id = (row_id *)((char *)row + column->offset);
		if (*id && !(*id = maps->of[column->target].items[*id]))
			return false;
	}
	return true;
}

/* Field by field, as a key must have zeroes for padding, and with the whole's own strings. */
static struct error *copy_row(struct joiner *joiner, enum table_id table, const void *from,
			      union any_row *to)
{
	static const size_t sizes[] = {[COLUMN_TEXT] = sizeof(char *),
				       [COLUMN_U64] = sizeof(uint64_t),
				       [COLUMN_I32] = sizeof(int32_t),
				       [COLUMN_BOOL] = sizeof(bool),
				       [COLUMN_REAL] = sizeof(double),
				       [COLUMN_CHOICE] = sizeof(unsigned),
				       [COLUMN_REFERENCE] = sizeof(row_id),
				       [COLUMN_OPTIONAL_I32] = sizeof(struct optional_i32)};
	const struct table_layout *layout = &table_layouts[table];
	memset(to, 0, sizeof(*to));
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		void *field = (char *)to + column->offset;
		memcpy(field, (const char *)from + column->offset, sizes[column->type]);
		if (column->type == COLUMN_TEXT)
			TRY(pool_adopt(&joiner->whole->strings, field));
	}
	return NULL;
}

static struct error *append_row(struct joiner *joiner, enum table_id table,
				const union any_row *row, row_id *id)
{
	void *place;
	TRY(profile_new_row(joiner->whole, table, &place, id));
	memcpy(place, row, table_layouts[table].row_size);
	return NULL;
}

static struct error *share_row(struct joiner *joiner, enum table_id table, const union any_row *row,
			       bool may_add, row_id *id)
{
	struct table *known = &joiner->shared[table];
	known->entry_size = known->key_size =
		table == TABLE_IMAGE ? sizeof(struct image_key) : table_layouts[table].row_size;
	union any_row key;
	memcpy(&key, row, sizeof(key));
	if (table == TABLE_IMAGE) {
		const struct run *run = &joiner->whole->runs.items[row->images.run];
		key.image_key.image.run = 0;
		key.image_key.kernel_release = run->kernel_release;
		key.image_key.architecture = run->architecture;
	}
	/*
	 * A source seal differs for each user, and must not keep equal files from sharing a row.
	 */
	if (table == TABLE_SOURCE_FILE)
		key.source_files.seal = NULL;
	bool is_new = false;
	const void *entry = may_add ? table_upsert(known, &key, &is_new) : table_find(known, &key);
	TRY_ALLOC(entry || !may_add);
	/* The keys and the whole's rows arrive in the same order. */
	*id = entry ? table_index(known, entry) + 1 : 0;
	return is_new ? append_row(joiner, table, row, id) : NULL;
}

/* In a merged file, an image of a run that is left out may serve another run too. */
static row_id find_kept_run(const struct profile *part, row_id id, row_id first_kept,
			    const struct id_maps *maps)
{
	const struct run *runs = part->runs.items;
	const row_id *kept = maps->of[TABLE_RUN].items;
	for (row_id other = first_kept; !kept[id] && other < part->runs.count; other++) {
		if (kept[other] && runs[other].kernel_release == runs[id].kernel_release &&
		    runs[other].architecture == runs[id].architecture)
			return other;
	}
	return id;
}

static struct error *join_table(struct joiner *joiner, const struct profile *part,
				enum table_id table, bool may_add, struct id_maps *maps)
{
	size_t count;
	const char *rows = profile_rows(part, table, &count);
	TRY(vector_extend_to(&maps->of[table], count));
	row_id first_kept = 1;
	while (first_kept < maps->of[TABLE_RUN].count && !maps->of[TABLE_RUN].items[first_kept])
		first_kept++;
	for (size_t i = 1; i < count; i++) {
		const void *original = rows + i * table_layouts[table].row_size;
		union any_row row;
		TRY(copy_row(joiner, table, original, &row));
		if (table == TABLE_IMAGE)
			row.images.run = find_kept_run(part, row.images.run, first_kept, maps);
		if (!move_references(table, &row, maps))
			continue;
		if (table == TABLE_LOSS)
			row.losses.slice = moved_slice(row.losses.slice,
						       &part->runs.items[part->losses.items[i].run],
						       &joiner->whole->runs.items[row.losses.run]);
		row_id *id = &maps->of[table].items[i];
		TRY(is_shared(table) ? share_row(joiner, table, &row, may_add, id)
				     : append_row(joiner, table, &row, id));
	}
	return NULL;
}

struct error *join_run(struct joiner *joiner, const struct profile *part, row_id run,
		       uint64_t first_slice, struct id_maps *maps)
{
	union any_row row;
	TRY(copy_row(joiner, TABLE_RUN, &part->runs.items[run], &row));
	row.runs.first_slice = first_slice;
	TRY(vector_extend_to(&maps->of[TABLE_RUN], part->runs.count));
	return append_row(joiner, TABLE_RUN, &row, &maps->of[TABLE_RUN].items[run]);
}

struct error *join_rows(struct joiner *joiner, const struct profile *part, struct id_maps *maps)
{
	/* Only a part's own samples refer to its contexts. */
	for (enum table_id table = TABLE_RUN + 1; table < TABLE_COUNT; table++) {
		if (table != TABLE_CONTEXT)
			TRY(join_table(joiner, part, table, true, maps));
	}
	return NULL;
}

struct error *join_find_again(struct joiner *joiner, const struct profile *part,
			      struct id_maps *maps)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if (is_shared(table))
			TRY(join_table(joiner, part, table, false, maps));
	}
	return NULL;
}
