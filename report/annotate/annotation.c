#include "report/annotate/annotation.h"

void annotation_deinit(struct annotation *annotation)
{
	grouping_deinit(&annotation->images);
	grouping_deinit(&annotation->functions);
	grouping_deinit(&annotation->files);
	grouping_deinit(&annotation->addresses);
	grouping_deinit(&annotation->lines);
}

static struct error *add_group(struct annotation *annotation, const struct profile *profile,
			       const struct sample_group *group)
{
	const struct frame *frame = group_frame(profile, group);
	TRY_ALLOC(grouping_add(&annotation->images, &frame->image, group));
	struct annotated_function *function =
		grouping_add(&annotation->functions,
			     &(struct annotated_function_key){frame->image, frame->symbol}, group);
	TRY_ALLOC(function);
	struct spot_key address = {table_index(&annotation->functions.rows, function),
				   frame->address};
	TRY_ALLOC(grouping_add(&annotation->addresses, &address, group));
	if (!frame->file || frame->line <= 0)
		return NULL;
	struct annotated_file *file = grouping_add(
		&annotation->files, &profile->source_files.items[frame->file].path, group);
	TRY_ALLOC(file);
	file->image = frame->image;
	struct spot_key line = {table_index(&annotation->files.rows, file), (uint64_t)frame->line};
	TRY_ALLOC(grouping_add(&annotation->lines, &line, group));
	return NULL;
}

static int compare_heat(const void *left, const void *right, const void *grouping)
{
	return grouping_compare_heat(grouping, left, right);
}

static int compare_spots(const void *left, const void *right, const void *context)
{
	(void)context;
	const struct spot_key *a = left, *b = right;
	return a->owner != b->owner ? COMPARE(a->owner, b->owner)
				    : COMPARE(a->position, b->position);
}

/* `offset` is where an owner keeps its span. */
static struct error *sort_spots(struct grouping *spots, struct grouping *owners, size_t offset)
{
	TRY(grouping_sort(spots, compare_spots, NULL));
	for (size_t i = spots->order.count; i--;) {
		const struct annotated_spot *spot = spots->order.items[i];
		struct row_span *span =
			(void *)((char *)table_at(&owners->rows, spot->key.owner) + offset);
		*span = (struct row_span){i, span->count + 1};
	}
	return grouping_sort(owners, compare_heat, owners);
}

struct error *annotation_make(const struct selection *selection, struct annotation *annotation)
{
	*annotation = (struct annotation){
		.images = GROUPING_OF(struct annotated_image, selection),
		.functions = GROUPING_OF(struct annotated_function, selection),
		.files = GROUPING_OF(struct annotated_file, selection),
		.addresses = GROUPING_OF(struct annotated_spot, selection),
		/* Dense, because a listing keeps pointers to the cells of all of a file's lines. */
		.lines = {.rows = TABLE_OF(struct annotated_spot),
			  .columns = selection->columns.count},
	};
	selection_for_each(group, selection)
		TRY(add_group(annotation, selection->profile, group));
	TRY(sort_spots(&annotation->addresses, &annotation->functions,
		       offsetof(struct annotated_function, addresses)));
	TRY(sort_spots(&annotation->lines, &annotation->files,
		       offsetof(struct annotated_file, lines)));
	return grouping_sort(&annotation->images, compare_heat, &annotation->images);
}
