#include "daemon/files/finalize.h"

#include <fcntl.h>

#include "daemon/files/rotated.h"
#include "lib/base/clock.h"
#include "lib/store/dbfile.h"

static bool exists(const struct output *output, const char *name)
{
	return !fstatat(output->folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW);
}

/* A wall clock that was set back can bring a name round again. */
static struct short_text free_rotated_name(const struct output *output, uint64_t started)
{
	while (exists(output, dbfile_rotated_name(started).text))
		started += MILLISECOND;
	return dbfile_rotated_name(started);
}

static struct error *move(const struct output *output, const struct retirement *retirement)
{
	int folder = output->folder;
	struct path copy = output_copy_name(output);
	if (dbfile_rename(folder, retirement->is_copied ? copy.text : output->name,
			  retirement->name))
		return error_os(errno, "cannot rename %s to %s", output->shown.text,
				retirement->name);
	if (retirement->is_copied)
		output_remove(output);
	return NULL;
}

struct error *retire_rename(const struct output *output, struct retirement *retirement)
{
	const char *saved_as = retirement->saved_as;
	bool can_save = *saved_as && !exists(output, saved_as);
	retirement->rotated_name = free_rotated_name(output, retirement->started);
	snprintf(retirement->name, sizeof(retirement->name), "%s",
		 can_save && !retirement->is_period ? saved_as : retirement->rotated_name.text);
	if (retirement->is_to_be_shipped)
		TRY(rotated_mark_unshipped(output->folder, retirement->name));
	TRY(move(output, retirement));
	if (can_save && retirement->is_period &&
	    !linkat(output->folder, retirement->name, output->folder, saved_as, 0))
		snprintf(retirement->name, sizeof(retirement->name), "%s", saved_as);
	return NULL;
}
