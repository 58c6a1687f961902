#include "daemon/files/finalize.h"

#include <fcntl.h>

#include "daemon/files/rotated.h"
#include "lib/base/clock.h"
#include "lib/store/dbfile.h"

static bool exists(const struct output *output, const char *name)
{
	return !fstatat(output->folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW);
}

/* A wall clock that was set back can repeat a name. */
static struct short_text free_rotated_name(const struct output *output, uint64_t started)
{
	while (exists(output, dbfile_rotated_name(started).text))
		started += MILLISECOND;
	return dbfile_rotated_name(started);
}

static struct error *move(const struct output *output, const struct finalization *finalization)
{
	int folder = output->folder;
	struct path copy = output_copy_name(output);
	if (dbfile_rename(folder, finalization->is_copied ? copy.text : output->name,
			  finalization->name))
		return error_os(errno, "cannot rename %s to %s", output->shown.text,
				finalization->name);
	if (finalization->is_copied)
		output_remove(output);
	return NULL;
}

struct error *finalize_file(const struct output *output, struct finalization *finalization)
{
	const char *saved_as = finalization->saved_as;
	bool can_save = *saved_as && !exists(output, saved_as);
	finalization->rotated_name = free_rotated_name(output, finalization->started);
	snprintf(finalization->name, sizeof(finalization->name), "%s",
		 can_save && !finalization->is_period ? saved_as : finalization->rotated_name.text);
	if (finalization->is_to_be_shipped)
		TRY(rotated_mark_unshipped(output->folder, finalization->name));
	TRY(move(output, finalization));
	if (can_save && finalization->is_period &&
	    !linkat(output->folder, finalization->name, output->folder, saved_as, 0))
		snprintf(finalization->name, sizeof(finalization->name), "%s", saved_as);
	return NULL;
}
