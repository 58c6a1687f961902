#include "report/top/functions.h"

#include "report/common/labels.h"

void functions_init(struct functions *functions, const struct view_options *shown)
{
	*functions = (struct functions){.shown = shown, .all = TABLE_OF(struct function)};
}

void functions_deinit(struct functions *functions)
{
	table_deinit(&functions->all);
	pool_deinit(&functions->strings);
}

static struct error *identify(struct functions *functions, const struct profile *profile,
			      const struct frame *frame, enum cpu_mode mode, row_id *id)
{
	struct report report DEINIT(report_deinit) = {.options = functions->shown,
						      .profile = profile};
	const struct image *image = &profile->images.items[frame->image];
	struct function_key key = {.name = symbol_label(&report, frame->image, frame->symbol),
				   .image = mode == MODE_USER ? image_label(&report, frame->image)
							      : image_module_label(image, mode),
				   .build_id = image->build_id,
				   .address = profile->symbols.items[frame->symbol].address};
	TRY_ALLOC(key.name);
	TRY(pool_adopt(&functions->strings, &key.name));
	TRY(pool_adopt(&functions->strings, &key.image));
	TRY(pool_adopt(&functions->strings, &key.build_id));
	const struct function *function = table_upsert(&functions->all, &key, NULL);
	TRY_ALLOC(function);
	*id = table_index(&functions->all, function) + 1;
	return NULL;
}

struct error *function_of(struct functions *functions, struct feed_file *file,
			  const struct sample_group *group, const struct frame *frame, row_id *id)
{
	const struct profile *profile = &file->profile;
	enum cpu_mode mode = sample_mode(&profile->apps.items[group->key.app],
					 &profile->images.items[frame->image], frame);
	/*
	 * Each file caches the id for each symbol three times: in its own mode, idle and recorder.
	 */
	id_list *known = frame->symbol ? &file->symbol_functions : &file->image_functions;
	size_t apart = mode == MODE_IDLE ? 1 : mode == MODE_RECORDER ? 2 : 0;
	size_t slot = 3 * (size_t)(frame->symbol ? frame->symbol : frame->image) + apart;
	TRY(vector_extend_to(known, slot + 1));
	if (!known->items[slot])
		TRY(identify(functions, profile, frame, mode, &known->items[slot]));
	*id = known->items[slot];
	return NULL;
}
