#include "lib/symbols/find/binary_files.h"

#include "lib/base/confined.h"
#include "lib/base/cursor.h"
#include "lib/symbols/find/search.h"

/* A relative name counts from where the file really is, and not from a link to it. */
static struct path place_of_shared_part(const struct finder *finder, const char *path,
					const char *name)
{
	const char *root = or_empty(finder->root), *inner = *root ? path_below(root, path) : NULL;
	if (*name == '/')
		return path_format("%s", name);
	struct path real = inner ? confined_path(root, inner) : path_absolute(path);
	const char *folder_of = inner && *real.text ? real.text + strlen(root) : real.text;
	return path_format("%s/%s", path_parent(folder_of).text, name);
}

struct error *search_shared_part(struct finder *finder, const struct elf_file *file,
				 struct elf_file **part)
{
	Elf *elf CLEANUP(elf_end) = elf_begin(file->fd, ELF_C_READ, NULL);
	struct elf_section section;
	const Elf_Data *data = elf && elf_find_section(elf, ".gnu_debugaltlink", &section)
				       ? elf_section_data(&section)
				       : NULL;
	if (!data)
		return NULL;
	struct cursor link = cursor_over(data->d_buf, data->d_size);
	struct path path = place_of_shared_part(finder, file->path, cursor_string(&link));
	struct binary_request request = {.kind = BINARY_PROGRAM, .path = path.text};
	struct search search DEINIT(search_deinit) = {
		.finder = finder,
		.request = &request,
		.wanted = build_id_from_bytes(link.at, cursor_left(&link)),
		.is_shared_part = true};
	TRY(search_run(&search));
	*part = TAKE(search.main);
	return NULL;
}

struct error *binary_list_files(struct finder *finder, const struct binary *binary,
				struct binary_files *files)
{
	const struct elf_file *described = binary->debug ? binary->debug : binary->main;
	if (described)
		TRY(search_shared_part(finder, described, &files->shared_part));
	const struct elf_file *all[] = {binary->main, binary->debug, files->shared_part};
	for (size_t i = 0; i < ARRAY_LENGTH(all); i++) {
		if (all[i])
			files->items[files->count++] =
				(struct binary_file){all[i]->path, all[i]->fd, i == 0};
	}
	return NULL;
}

void binary_files_deinit(struct binary_files *files)
{
	elf_file_close(files->shared_part);
}
