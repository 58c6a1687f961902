/* OProfile stores no names and no build ids: only a path, and for most files a time. */
#include "lib/oprofile/session_rows.h"
#include "lib/symbolize/profile_names.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/find/guess.h"
#include "lib/symbols/kernel/kallsyms.h"

/* Offsets in kallsyms count from _text, which on arm64 lies before the _stext that ours count from.
 */
static void count_from_stext(struct profile *profile, row_id image, uint64_t text, uint64_t stext)
{
	profile_for_each(frame, &profile->frames) {
		if (frame->image == image && text)
			frame->address -= stext - text;
	}
}

static uint64_t find_text_in_list(const char *path)
{
	FILE *list CLEANUP(fclose) = fopen(path, "re");
	for (char line[1024]; list && fgets(line, sizeof(line), list);) {
		if (ends_with(trim(line), " _text"))
			return strtoull(line, NULL, 16);
	}
	return 0;
}

static uint64_t find_text_in_file(const struct binary *vmlinux)
{
	vector_for_each(entry, &vmlinux->symbols.entries) {
		if (!strcmp(entry->name, "_text"))
			return entry->start;
	}
	return 0;
}

static struct error *name_from_kallsyms(struct session_rows *rows, row_id id,
					const struct finder *finder)
{
	struct profile *profile = rows->profile;
	struct image *image = &profile->images.items[id];
	bool is_live = !finder->root;
	bool may_be_right = !is_live || rows->is_of_this_boot;
	int fd CLEANUP(close) = may_be_right ? finder_open_source(finder, KALLSYMS_PATH) : -1;
	struct path path = path_of_fd(fd);
	struct kallsyms list DEINIT(kallsyms_deinit) = {0};
	TRY(kallsyms_read(path.text, &list));
	if (!list.text_start) {
		TRY_ALLOC(
			image->problem = pool_format(
				&profile->strings, "%s; name the recorded kernel with --vmlinux",
				may_be_right
					? "there is no kallsyms that shows addresses"
					: "nothing shows that the running kernel is the recorded one (if it is, give --root=/)"));
		return NULL;
	}
	count_from_stext(profile, id, find_text_in_list(path.text), list.text_start);
	return profile_name_from_kernel_list(profile, image, &list.core);
}

static struct error *name_from_file(struct session_rows *rows, const struct session_image *known,
				    struct finder *finder, bool with_lines)
{
	struct profile *profile = rows->profile;
	struct image *image = &profile->images.items[known->id];
	struct binary_request request;
	if (!symbolize_request(image, "", &request))
		return NULL;
	bool is_listed = image->kind == IMAGE_KERNEL && !strcmp(image->path, KALLSYMS_PATH);
	if (is_listed && !finder->vmlinux)
		return name_from_kallsyms(rows, known->id, finder);
	struct guess guess;
	TRY(guess_build(finder, &request, known->modified, &guess));
	if (*guess.caveat.text)
		TRY(session_rows_note(rows, guess.is_worrying, guess.caveat.text));
	if (!*guess.build_id.text) {
		image->problem = *guess.caveat.text ? guess.caveat.text : NULL;
		return pool_adopt(&profile->strings, &image->problem);
	}
	TRY_ALLOC(request.build_id = image->build_id =
			  pool_intern(&profile->strings, guess.build_id.text));
	struct binary *binary CLEANUP(binary_close) = NULL;
	TRY(binary_open(finder, &request, -1, &binary));
	if (is_listed)
		count_from_stext(profile, known->id, find_text_in_file(binary), binary->text_start);
	return profile_name_from_binary(profile, image, binary, with_lines);
}

struct error *session_rows_name(struct session_rows *rows, struct finder *finder, bool with_lines)
{
	for (size_t i = 0; i < rows->images.count; i++)
		TRY(name_from_file(rows, table_at(&rows->images, i), finder, with_lines));
	return NULL;
}
