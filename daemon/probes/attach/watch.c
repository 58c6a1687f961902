#include "daemon/probes/attach/watch.h"

#include <fcntl.h>

static bool is_at_path(const struct probed_file *file)
{
	struct stat now;
	return !stat(file->path, &now) && now.st_dev == file->status.st_dev &&
	       now.st_ino == file->status.st_ino;
}

void watch_files(const struct plan *plan)
{
	vector_for_each(file, &plan->files) {
		file->was_at_path = is_at_path(file);
		file->is_leased = !fcntl(file->fd, F_SETLEASE, F_RDLCK);
		/* The lease is polled at each pass, so no SIGIO is wanted. */
		fcntl(file->fd, F_SETOWN, 0);
	}
}

const char *watch_find_rewritten(const struct plan *plan)
{
	vector_for_each(file, &plan->files) {
		if (file->is_leased ? fcntl(file->fd, F_GETLEASE) == F_UNLCK
				    : file_has_changed(file->fd, file_stamp(&file->status)))
			return file->path;
	}
	return NULL;
}

void watch_release_files(const struct plan *plan)
{
	vector_for_each(file, &plan->files)
		fcntl(file->fd, F_SETLEASE, F_UNLCK);
}

struct error *watch_check_paths(struct plan *plan)
{
	vector_for_each(file, &plan->files) {
		if (file->was_at_path && !is_at_path(file) && !access(file->path, F_OK))
			TRY(plan_add_caveat(plan, "%s was replaced, and the new file has no probes",
					    file->path));
	}
	return NULL;
}

struct error *watch_check_modules(struct plan *plan, const struct record_batch *records)
{
	vector_for_each(record, &records->all) {
		for (size_t i = 0; record->type == RECORD_MODULE_UNLOADED && i < plan->probes.count;
		     i++) {
			if (same_text(plan->probes.items[i].row.module, record->text))
				TRY(plan_add_caveat(
					plan, "module %s was unloaded, which ended its probes",
					record->text));
		}
	}
	return NULL;
}
