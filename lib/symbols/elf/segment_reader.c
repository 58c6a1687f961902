#include "lib/symbols/elf/segment_reader.h"

#include "lib/base/huge_pages.h"

struct error *segment_reader_init(struct segment_reader *reader, const struct elf_file *file,
				  size_t read_ahead)
{
	*reader = (struct segment_reader){.fd = file->fd, .read_ahead = read_ahead};
	uint64_t file_size = (uint64_t)file->status.st_size;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || segment.p_offset >= file_size)
			continue;
		if (segment.p_filesz > file_size - segment.p_offset)
			segment.p_filesz = file_size - segment.p_offset;
		TRY(vector_push(&reader->segments, segment));
	}
	return NULL;
}

void segment_reader_deinit(struct segment_reader *reader)
{
	vector_free(&reader->segments);
	segment_reader_drop_copies(reader);
}

void segment_reader_drop_copies(struct segment_reader *reader)
{
	free(reader->moving.bytes);
	free(reader->kept.bytes);
	reader->moving = reader->kept = (struct segment_window){0};
}

static void move_window(const struct segment_reader *reader, struct segment_window *window,
			uint64_t address, size_t size)
{
	free(window->bytes);
	*window = (struct segment_window){.address = address};
	vector_for_each(segment, &reader->segments) {
		uint64_t within = address - segment->p_vaddr;
		if (within >= segment->p_filesz)
			continue;
		if (size > segment->p_filesz - within)
			size = (size_t)(segment->p_filesz - within);
		if (!size || !(window->bytes = malloc_for_filling(size)))
			return;
		ssize_t got =
			pread(reader->fd, window->bytes, size, (off_t)(segment->p_offset + within));
		window->size = got > 0 ? (size_t)got : 0;
		return;
	}
}

static bool holds(const struct segment_window *window, uint64_t address, size_t size)
{
	uint64_t skipped = address - window->address;
	return skipped < window->size && size <= window->size - skipped;
}

void segment_reader_keep(struct segment_reader *reader, uint64_t address, size_t size)
{
	move_window(reader, &reader->kept, address, size);
}

struct cursor segment_reader_read(struct segment_reader *reader, uint64_t address, size_t size)
{
	struct segment_window *window =
		holds(&reader->kept, address, size) ? &reader->kept : &reader->moving;
	if (!holds(window, address, size))
		move_window(reader, window, address,
			    size > reader->read_ahead ? size : reader->read_ahead);
	size_t skipped = (size_t)(address - window->address), left = window->size - skipped;
	return left ? cursor_over(window->bytes + skipped, size < left ? size : left)
		    : cursor_over("", 0);
}

bool segment_reader_code_address(const struct segment_reader *reader, uint64_t offset,
				 uint64_t *address)
{
	vector_for_each(segment, &reader->segments) {
		if ((segment->p_flags & PF_X) && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}
