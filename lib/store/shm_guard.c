#include "lib/store/shm_guard.h"

#include <sqlite3.h>

#include "lib/base/bus_guard.h"
#include "lib/base/vector.h"

/* From "WAL-mode File Format" in SQLite's manual. */
enum {
	INDEX_VERSION = 3007000,
	FRAME_HEADER_SIZE = 24
};

struct shm_guard {
	sqlite3_vfs vfs; /* first, as SQLite gives xOpen a pointer to it */
	sqlite3_vfs *real;
	char name[32];
	struct guarded_file *files; /* those that are open */
	bool has_fired;
};

/* Lies after the real VFS's own structure, whose pMethods points to it. */
struct guarded_file {
	sqlite3_io_methods methods;
	const sqlite3_io_methods *real;
	struct shm_guard *guard;
	struct guarded_file *next;
	VECTOR(struct bus_watch *) regions;
	const volatile uint32_t *version; /* the first word of the index; NULL if not mapped */
	bool had_version, is_wal;
};

static struct guarded_file *guarded(sqlite3_file *file)
{
	return (struct guarded_file *)file->pMethods;
}

/*
 * No access faults if the file was overwritten, or if a reader has found it empty and extended it
 * again. But SQLite itself never changes the version number once it is there.
 */
static bool has_lost_index(struct guarded_file *file)
{
	bool has_version = file->version && *file->version == INDEX_VERSION;
	bool is_lost = file->had_version && !has_version;
	file->had_version |= has_version;
	vector_for_each(region, &file->regions)
		is_lost |= bus_watch_has_fired(*region);
	return is_lost;
}

static bool must_fail(sqlite3_file *file)
{
	struct shm_guard *guard = guarded(file)->guard;
	for (struct guarded_file *other = guard->files; other; other = other->next)
		guard->has_fired |= has_lost_index(other);
	return guard->has_fired;
}

#define FORWARD(method, file, ...)                                                                 \
	(must_fail(file) ? SQLITE_IOERR : guarded(file)->real->method(file, __VA_ARGS__))

static int guarded_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
	return FORWARD(xRead, file, data, size, offset);
}

static int guarded_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	/* SQLite leaves no hole in a WAL, so a frame past its end shows that it was truncated. */
	struct guarded_file *own = guarded(file);
	sqlite3_int64 end;
	if (own->is_wal && size == FRAME_HEADER_SIZE && !own->real->xFileSize(file, &end))
		own->guard->has_fired |= offset > end;
	return FORWARD(xWrite, file, data, size, offset);
}

static int guarded_truncate(sqlite3_file *file, sqlite3_int64 size)
{
	return FORWARD(xTruncate, file, size);
}

static int guarded_sync(sqlite3_file *file, int flags)
{
	return FORWARD(xSync, file, flags);
}

static int guarded_size(sqlite3_file *file, sqlite3_int64 *size)
{
	return FORWARD(xFileSize, file, size);
}

/* Without the exclusive lock, sqlite3WalClose neither checkpoints the WAL nor deletes it. */
static int guarded_lock(sqlite3_file *file, int level)
{
	return FORWARD(xLock, file, level);
}

static int guarded_shm_lock(sqlite3_file *file, int offset, int count, int flags)
{
	return flags & SQLITE_SHM_UNLOCK ? guarded(file)->real->xShmLock(file, offset, count, flags)
					 : FORWARD(xShmLock, file, offset, count, flags);
}

static int guarded_shm_map(sqlite3_file *file, int index, int size, int extends,
			   volatile void **region)
{
	struct guarded_file *own = guarded(file);
	*region = NULL;
	int status = FORWARD(xShmMap, file, index, size, extends, region);
	if (!*region)
		return status;
	struct error *error CLEANUP(error_free) =
		vector_extend_to(&own->regions, (size_t)index + 1);
	if (!error && !own->regions.items[index])
		own->regions.items[index] = bus_watch_start(*region, (size_t)size);
	if (error || !own->regions.items[index]) {
		*region = NULL;
		return SQLITE_IOERR_NOMEM;
	}
	if (!index)
		own->version = *region;
	return status;
}

static void forget_regions(struct guarded_file *file)
{
	vector_for_each(region, &file->regions)
		bus_watch_stop(*region);
	vector_free(&file->regions);
	file->version = NULL;
	file->had_version = false;
}

static int guarded_shm_unmap(sqlite3_file *file, int deletes)
{
	forget_regions(guarded(file));
	return guarded(file)->real->xShmUnmap(file, deletes);
}

static int guarded_close(sqlite3_file *file)
{
	struct guarded_file *own = guarded(file), **link = &own->guard->files;
	while (*link != own)
		link = &(*link)->next;
	*link = own->next;
	forget_regions(own);
	file->pMethods = own->real;
	return own->real->xClose(file);
}

static size_t real_file_size(const struct shm_guard *guard)
{
	size_t alignment = _Alignof(struct guarded_file);
	return ((size_t)guard->real->szOsFile + alignment - 1) / alignment * alignment;
}

static int guarded_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
			int *final_flags)
{
	struct shm_guard *guard = (struct shm_guard *)vfs;
	int status = guard->real->xOpen(guard->real, name, file, flags, final_flags);
	const sqlite3_io_methods *real = file->pMethods;
	if (status || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
		return status;
	struct guarded_file *own = (struct guarded_file *)((char *)file + real_file_size(guard));
	*own = (struct guarded_file){*real, real, guard, .next = guard->files,
				     .is_wal = flags & SQLITE_OPEN_WAL};
	guard->files = own;
	sqlite3_io_methods *methods = &own->methods;
	/* Version 3 adds xFetch, with which some builds of SQLite map the database too. */
	methods->iVersion = real->iVersion < 2 ? real->iVersion : 2;
	methods->xClose = guarded_close;
	methods->xRead = guarded_read;
	methods->xWrite = guarded_write;
	methods->xTruncate = guarded_truncate;
	methods->xSync = guarded_sync;
	methods->xFileSize = guarded_size;
	methods->xLock = guarded_lock;
	methods->xShmMap = real->xShmMap ? guarded_shm_map : NULL;
	methods->xShmLock = guarded_shm_lock;
	methods->xShmUnmap = guarded_shm_unmap;
	file->pMethods = methods;
	return SQLITE_OK;
}

struct shm_guard *shm_guard_create(void)
{
	sqlite3_vfs *real = sqlite3_vfs_find(NULL);
	struct shm_guard *guard = real ? malloc(sizeof(*guard)) : NULL;
	if (!guard)
		return NULL;
	*guard = (struct shm_guard){.vfs = *real, .real = real};
	snprintf(guard->name, sizeof(guard->name), "guard-%p", (void *)guard);
	guard->vfs.zName = guard->name;
	guard->vfs.szOsFile = (int)(real_file_size(guard) + sizeof(struct guarded_file));
	guard->vfs.xOpen = guarded_open;
	sqlite3_vfs_register(&guard->vfs, false);
	return guard;
}

void shm_guard_destroy(struct shm_guard *guard)
{
	/* sqlite3_close_v2 keeps the files open for as long as a statement is not finalized. */
	if (!guard || guard->files)
		return;
	sqlite3_vfs_unregister(&guard->vfs);
	free(guard);
}

const char *shm_guard_vfs_name(const struct shm_guard *guard)
{
	return guard->name;
}

bool shm_guard_has_fired(const struct shm_guard *guard)
{
	return guard && guard->has_fired;
}
