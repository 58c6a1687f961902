#include "report/load/unify.h"

#include "report/load/function_key.h"

struct same_image {
	struct image_identity {
		const char *name, *build_id;
		uint32_t kind, file_offsets;
		uint64_t code_hash;
	} key;
	row_id id;
};

struct same_symbol {
	struct function_key key;
	row_id id;
};

/* A kernel or module has one identity, whether or not its file was found. */
static struct image_identity identify(const struct image *image)
{
	const char *name = image->kind == IMAGE_KERNEL && image->build_id ? NULL
			   : image->module                                ? image->module
									  : image->path;
	return (struct image_identity){name, image->build_id, image->kind, image->file_offsets,
				       image->code_hash};
}

static struct error *unify_symbol(struct profile *profile, struct table *symbols,
				  struct frame *frame)
{
	const struct symbol *symbol = &profile->symbols.items[frame->symbol];
	struct function_key key = {.name = symbol->name,
				   .section = symbol->section,
				   .address = symbol->address,
				   .image_id = frame->image};
	struct same_symbol *same = table_upsert(symbols, &key, NULL);
	TRY_ALLOC(same);
	same->id = same->id ? same->id : frame->symbol;
	struct symbol *kept = &profile->symbols.items[same->id];
	if (!kept->file) {
		kept->file = symbol->file;
		kept->line = symbol->line;
	}
	frame->symbol = same->id;
	return NULL;
}

struct error *unify_images(struct profile *profile)
{
	struct table images DEINIT(table_deinit) = TABLE_OF(struct same_image);
	profile_for_each(image, &profile->images) {
		struct image_identity key = identify(image);
		struct same_image *same = table_upsert(&images, &key, NULL);
		TRY_ALLOC(same);
		if (!same->id || image->names > profile->images.items[same->id].names)
			same->id = profile_id_of(image, &profile->images);
	}
	if (images.count + 1 == profile->images.count)
		return NULL;
	struct table symbols DEINIT(table_deinit) = TABLE_OF(struct same_symbol);
	profile_for_each(frame, &profile->frames) {
		struct image_identity key = identify(&profile->images.items[frame->image]);
		frame->image = ((const struct same_image *)table_find(&images, &key))->id;
		if (frame->symbol)
			TRY(unify_symbol(profile, &symbols, frame));
	}
	return NULL;
}
