#include "lib/symbols/jit/jit_files.h"

#include <ctype.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"

/* From tools/perf/Documentation/jitdump-specification.txt. */
enum {
	JITDUMP_MAGIC = 0x4A695444,
	JITDUMP_HEADER_SIZE = 40,
	JITDUMP_CPU_CLOCK = 1
};
enum {
	CODE_LOAD,
	CODE_MOVE,
	RECORD_HEADER_SIZE = 16,
	LOAD_SIZE = 56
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
	cursor_bytes(&header, 20); /* machine, padding, pid and time */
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

bool jitdump_next(struct jitdump_reader *reader, struct jit_code *code)
{
	if (!reader->offset && !read_header(reader))
		return false;
	unsigned char bytes[LOAD_SIZE + MAX_JIT_NAME];
	for (int tries = 0;
	     tries < MAX_SKIPPED && read_at(reader, reader->offset, bytes, RECORD_HEADER_SIZE);
	     tries++) {
		struct cursor header = cursor_over(bytes, RECORD_HEADER_SIZE);
		uint32_t kind = cursor_u32(&header), size = cursor_u32(&header);
		code->time = cursor_u64(&header);
		if (size < RECORD_HEADER_SIZE)
			return false;
		bool is_wanted = kind == CODE_LOAD || kind == CODE_MOVE;
		size_t length = (size < sizeof(bytes) ? size : sizeof(bytes)) - RECORD_HEADER_SIZE;
		if (is_wanted && fread(bytes, 1, length, reader->file) != length)
			return false;
		reader->offset += size;
		struct cursor body = cursor_over(bytes, length);
		if (is_wanted && decode_code(&body, kind == CODE_MOVE, code))
			return true;
	}
	return false;
}
