#include "lib/symbols/elf/segment_reader.h"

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
	free(TAKE(reader->window));
	reader->window_size = 0;
}

static void move_window(struct segment_reader *reader, uint64_t address, size_t size)
{
	free(TAKE(reader->window));
	reader->window_address = address;
	reader->window_size = 0;
	vector_for_each(segment, &reader->segments) {
		uint64_t within = address - segment->p_vaddr;
		if (within >= segment->p_filesz)
			continue;
		if (size > segment->p_filesz - within)
			size = (size_t)(segment->p_filesz - within);
		if (!size || !(reader->window = malloc(size)))
			return;
		ssize_t got = pread(reader->fd, reader->window, size,
				    (off_t)(segment->p_offset + within));
		reader->window_size = got > 0 ? (size_t)got : 0;
		return;
	}
}

struct cursor segment_reader_read(struct segment_reader *reader, uint64_t address, size_t size)
{
	uint64_t skipped = address - reader->window_address;
	if (skipped >= reader->window_size || size > reader->window_size - skipped) {
		move_window(reader, address, size > reader->read_ahead ? size : reader->read_ahead);
		skipped = 0;
	}
	size_t left = reader->window_size - (size_t)skipped;
	return left ? cursor_over(reader->window + skipped, size < left ? size : left)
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
