#include "lib/symbols/kernel/kallsyms_cache.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/base/build_id.h"
#include "lib/base/machine.h"

#define CACHE_FORMAT "oplite 1"

/* The entries follow, and then their names. */
struct cache_header {
	char identity[192];
	uint32_t text_size, entries, name_bytes;
	uint32_t checksum; /* a damaged name would be stored for good */
};

struct cached_entry {
	uint32_t start, end, name;
	enum symbol_binding binding;
};

static uint64_t hash_entry(uint64_t hash, const struct cached_entry *entry)
{
	return hash_bytes(hash, entry, sizeof(*entry));
}

static bool read_entries(FILE *file, const struct cache_header *header, const char *names,
			 struct symtab *table)
{
	uint64_t hash = header->text_size;
	for (uint32_t i = 0, last_start = 0; i < header->entries; i++) {
		struct cached_entry entry;
		if (!fread_unlocked(&entry, sizeof(entry), 1, file) || entry.start < last_start ||
		    entry.end < entry.start || entry.name >= header->name_bytes)
			return false;
		last_start = entry.start;
		hash = hash_entry(hash, &entry);
		table->entries.items[table->entries.count++] = (struct symtab_entry){
			entry.start, entry.end, names + entry.name, entry.binding, false};
	}
	return header->checksum == (uint32_t)hash_bytes(hash, names, header->name_bytes);
}

static bool load(const char *path, const char *identity, struct kallsyms *kallsyms)
{
	int fd CLEANUP(close) = open_regular(path);
	struct stat status;
	struct cache_header header;
	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)) ||
	    read(fd, &header, sizeof(header)) != sizeof(header) ||
	    strncmp(header.identity, identity, sizeof(header.identity)) != 0)
		return false;
	off_t names_at = (off_t)(sizeof(header) + header.entries * sizeof(struct cached_entry));
	if (status.st_size != names_at + header.name_bytes)
		return false;
	struct symtab *table = &kallsyms->core;
	char *names = table->name_block = calloc((size_t)header.name_bytes + 1, 1);
	struct error *error CLEANUP(error_free) = vector_reserve(&table->entries, header.entries);
	if (!names || error ||
	    pread(fd, names, header.name_bytes, names_at) != (ssize_t)header.name_bytes)
		return false;
	FILE *file CLEANUP(fclose) = fdopen(fd, "r");
	fd = file ? -1 : fd;
	kallsyms->text_end = kallsyms->text_start + header.text_size;
	return file && read_entries(file, &header, names, table);
}

static struct error *serialise(const struct kallsyms *kallsyms, const char *identity,
			       struct text *bytes)
{
	struct text names DEINIT(text_deinit) = {0};
	struct cache_header header = {.text_size =
					      (uint32_t)(kallsyms->text_end - kallsyms->text_start),
				      .entries = (uint32_t)kallsyms->core.entries.count};
	snprintf(header.identity, sizeof(header.identity), "%.191s", identity);
	text_add_bytes(bytes, (const char *)&header, sizeof(header));
	uint64_t hash = header.text_size;
	vector_for_each(entry, &kallsyms->core.entries) {
		struct cached_entry cached = {(uint32_t)entry->start, (uint32_t)entry->end,
					      (uint32_t)names.length, entry->binding};
		text_add_bytes(bytes, (const char *)&cached, sizeof(cached));
		hash = hash_entry(hash, &cached);
		text_add_bytes(&names, entry->name, strlen(entry->name) + 1);
	}
	TRY(text_check(&names));
	text_add_bytes(bytes, text_string(&names), names.length);
	TRY(text_check(bytes));
	header.name_bytes = (uint32_t)names.length;
	header.checksum = (uint32_t)hash_bytes(hash, text_string(&names), names.length);
	memcpy(bytes->data, &header, sizeof(header));
	return NULL;
}

/* It gets its name only once it is whole. */
static struct error *save(const char *path, const char *identity, const struct kallsyms *kallsyms)
{
	struct rlimit limit;
	if (kallsyms->text_end - kallsyms->text_start > UINT32_MAX ||
	    getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur != RLIM_INFINITY)
		return NULL;
	int fd CLEANUP(close) =
		open(path_parent(path).text, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return NULL;
	struct text bytes DEINIT(text_deinit) = {0};
	TRY(serialise(kallsyms, identity, &bytes));
	TRY(write_fully(fd, bytes.data, bytes.length));
	unlink(path);
	return linkat(AT_FDCWD, path_of_fd(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW)
		       ? error_os(errno, "cannot create %s", path)
		       : NULL;
}

struct error *kallsyms_read_core(const char *path, const char *cache, const char *boot,
				 struct kallsyms *kallsyms)
{
	struct path identity = path_format(CACHE_FORMAT " %s", boot);
	/*
	 * _stext is still read from /proc/kallsyms, so that kptr_restrict applies to a cached list
	 * too.
	 */
	kallsyms->text_start = kallsyms_find(path, "_stext");
	if (kallsyms->text_start && load(cache, identity.text, kallsyms))
		return NULL;
	kallsyms_deinit(kallsyms);
	TRY(kallsyms_read(path, kallsyms));
	if (kallsyms->text_start)
		error_free(save(cache, identity.text, kallsyms));
	return NULL;
}

/* Under sudo the home may be another user's, who could also lead a link anywhere. */
static int enter_own_folder(int parent, const char *name)
{
	struct stat status;
	if (parent < 0 || fstat(parent, &status))
		return -1;
	if (status.st_uid == geteuid())
		mkdirat(parent, name, 0700);
	int flags =
		O_PATH | O_DIRECTORY | O_CLOEXEC | (status.st_uid == geteuid() ? 0 : O_NOFOLLOW);
	int folder CLEANUP(close) = openat(parent, name, flags);
	return folder >= 0 && !fstat(folder, &status) && status.st_uid == geteuid()
		       ? take_fd(&folder)
		       : -1;
}

static int open_cache_folder(void)
{
	const char *home = or_empty(secure_getenv("HOME"));
	const char *chosen = or_empty(secure_getenv("XDG_CACHE_HOME"));
	struct path path = *chosen ? path_format("%s", chosen) : path_format("%s/.cache", home);
	if (*(*chosen ? chosen : home) != '/')
		return -1;
	int parent CLEANUP(close) =
		open(path_parent(path.text).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *name = *base_name(path.text) ? base_name(path.text) : ".";
	int caches CLEANUP(close) = enter_own_folder(parent, name);
	return enter_own_folder(caches, "oplite");
}

/*
 * An out-of-tree module may have no file that we can find, and kallsyms forgets it once it unloads.
 */
static bool has_had_out_of_tree_module(void)
{
	enum {
		TAINT_OUT_OF_TREE = 1 << 12
	};
	return kernel_setting("tainted", 0) & TAINT_OUT_OF_TREE;
}

struct error *kallsyms_read_running_core(struct kallsyms *kallsyms)
{
	char boot[64];
	read_line_of("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	int folder CLEANUP(close) =
		*boot && !has_had_out_of_tree_module() ? open_cache_folder() : -1;
	if (folder < 0)
		return kallsyms_read(KALLSYMS_PATH, kallsyms);
	struct build_id kernel = build_id_from_notes_file("/sys/kernel/notes");
	return kallsyms_read_core(KALLSYMS_PATH,
				  path_format("%s/kallsyms", path_of_fd(folder).text).text,
				  path_format("%s %.128s", boot, kernel.text).text, kallsyms);
}
