#include "lib/symbols/jit/jit_files.h"

#include <ctype.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"
#include "lib/symbols/jit/jitdump_format.h"

enum {
	LOAD_SIZE = 56,
	MAX_BODY_SIZE = 16 << 20
};

/* A sparse file costs its maker nothing, however long we would take to read it. */
#define MAX_FILE_SIZE (INT64_C(4) << 30)
enum {
	MAX_LINE_LENGTH = 1 << 20,
	MAX_SKIPPED = 1 << 20, /* lines or records in a row that name nothing */
	MAX_ZEROS = 512        /* more is a hole */
};

static bool take_hex(char **text, uint64_t *value)
{
	*text += strspn(*text, " \t");
	char *start = *text;
	*value = strtoull(start, text, 16);
	return isxdigit((unsigned char)*start) && (**text == ' ' || **text == '\t');
}

/* Keeps the start of a long line. False if the file ends first. */
static bool read_line(FILE *file, char *line, size_t size)
{
	size_t length = 0, zeros = 0;
	int byte;
	for (size_t seen = 0; (byte = getc_unlocked(file)) != '\n'; seen++) {
		zeros += !byte;
		if (byte == EOF || seen > MAX_LINE_LENGTH || zeros > MAX_ZEROS)
			return false;
		if (length + 1 < size)
			line[length++] = (char)byte;
	}
	line[length] = '\0';
	return true;
}

bool perf_map_next(FILE *file, struct jit_code *code)
{
	char line[MAX_JIT_NAME];
	for (int tries = 0; tries < MAX_SKIPPED && read_line(file, line, sizeof(line)); tries++) {
		char *rest = line;
		if (!take_hex(&rest, &code->start) || !take_hex(&rest, &code->size))
			continue;
		code->time = code->index = 0;
		code->is_move = false;
		code->details = (struct jit_details){0};
		snprintf(code->name, sizeof(code->name), "%s", trim(rest));
		if (*code->name && code->start + code->size > code->start)
			return true;
	}
	return false;
}

static bool read_at(const struct jitdump_reader *reader, uint64_t offset, void *buffer, size_t size)
{
	return offset < MAX_FILE_SIZE && !fseeko(reader->file, (off_t)offset, SEEK_SET) &&
	       fread(buffer, 1, size, reader->file) == size;
}

static bool read_header(struct jitdump_reader *reader)
{
	unsigned char bytes[JITDUMP_HEADER_SIZE];
	if (!read_at(reader, 0, bytes, sizeof(bytes)))
		return false;
	struct cursor header = cursor_over(bytes, sizeof(bytes));
	uint32_t magic = cursor_u32(&header);
	cursor_u32(&header); /* version */
	uint32_t size = cursor_u32(&header);
	cursor_u32(&header); /* machine */
	reader->is_v8 = cursor_u32(&header) == JITDUMP_V8_MARK;
	cursor_bytes(&header, 12); /* pid and time */
	reader->uses_cpu_clock = cursor_u64(&header) & JITDUMP_CPU_CLOCK;
	reader->offset =
		magic == JITDUMP_MAGIC && size >= JITDUMP_HEADER_SIZE ? size : MAX_FILE_SIZE;
	return true;
}

static bool decode_code(struct cursor *body, bool is_move, struct jit_code *code)
{
	cursor_bytes(body, is_move ? 24 : 16); /* pid, tid, vma, and a move's old address */
	code->is_move = is_move;
	code->start = cursor_u64(body);
	code->size = cursor_u64(body);
	code->index = cursor_u64(body);
	snprintf(code->name, sizeof(code->name), "%.*s", is_move ? 0 : (int)cursor_left(body),
		 (const char *)body->at);
	return !body->failed && code->start + code->size > code->start && (is_move || *code->name);
}

static void note_details(struct jitdump_reader *reader, uint32_t kind, struct cursor *body)
{
	if (kind == JITDUMP_UNWINDING) {
		reader->pending.unwinding = reader->offset;
	} else if (kind == JITDUMP_LINES) {
		reader->pending.lines = reader->offset;
		reader->lines_address = cursor_u64(body);
	} else if (kind == JITDUMP_INLINED_CALLS) {
		reader->pending.calls = reader->offset;
		reader->calls_address = cursor_u64(body);
	}
}

static struct jit_details take_details(struct jitdump_reader *reader, uint64_t start)
{
	struct jit_details details = reader->pending;
	reader->pending = (struct jit_details){0};
	details.lines = reader->lines_address == start ? details.lines : 0;
	details.calls = reader->calls_address == start ? details.calls : 0;
	return details;
}

bool jitdump_next(struct jitdump_reader *reader, struct jit_code *code)
{
	if (!reader->offset && !read_header(reader))
		return false;
	unsigned char bytes[LOAD_SIZE + MAX_JIT_NAME];
	for (int tries = 0; tries < MAX_SKIPPED &&
			    read_at(reader, reader->offset, bytes, JITDUMP_RECORD_HEADER_SIZE);
	     tries++) {
		struct cursor header = cursor_over(bytes, JITDUMP_RECORD_HEADER_SIZE);
		uint32_t kind = cursor_u32(&header), size = cursor_u32(&header);
		code->time = cursor_u64(&header);
		if (size < JITDUMP_RECORD_HEADER_SIZE)
			return false;
		bool is_code = kind == JITDUMP_LOAD || kind == JITDUMP_MOVE;
		size_t length = size - JITDUMP_RECORD_HEADER_SIZE;
		size_t wanted = is_code ? sizeof(bytes) : sizeof(uint64_t);
		length = length < wanted ? length : wanted;
		if (fread(bytes, 1, length, reader->file) != length)
			return false;
		struct cursor body = cursor_over(bytes, length);
		note_details(reader, kind, &body);
		reader->offset += size;
		if (!is_code)
			continue;
		bool is_valid = decode_code(&body, kind == JITDUMP_MOVE, code);
		code->details =
			code->is_move ? (struct jit_details){0} : take_details(reader, code->start);
		if (is_valid)
			return true;
	}
	return false;
}

struct error *jitdump_read_body(const struct jitdump_reader *reader, uint64_t position,
				struct jitdump_body *body)
{
	*body = (struct jitdump_body){0};
	uint32_t header[JITDUMP_RECORD_HEADER_SIZE / sizeof(uint32_t)];
	if (!position || !read_at(reader, position, header, sizeof(header)) ||
	    header[1] <= sizeof(header) || header[1] > MAX_BODY_SIZE)
		return NULL;
	size_t size = header[1] - sizeof(header);
	unsigned char *bytes CLEANUP(free) = malloc(size);
	TRY_ALLOC(bytes);
	if (fread(bytes, 1, size, reader->file) == size)
		*body = (struct jitdump_body){TAKE(bytes), size};
	return NULL;
}
