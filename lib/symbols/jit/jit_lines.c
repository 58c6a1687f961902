#include "lib/symbols/jit/jit_lines.h"

#include "lib/base/cursor.h"
#include "lib/base/file.h"

enum {
	MAX_INLINE_DEPTH = 128,
	/* V8 adds the size of the ELF header that `perf inject` once put before the code. */
	V8_ADDRESS_BIAS = 0x40,
	V8_LARGEST_CODE = 1 << 24,
	FREED_BYTES = 16 /* that malloc overwrites in a block that is freed */
};

/* Node.js knows an ES module by its URL. */
static const char *usable_path(const char *path)
{
	if (starts_with(path, "file:///"))
		path += strlen("file://");
	return *path && strnlen(path, PATH_MAX) < PATH_MAX ? path : NULL;
}

static struct error *read_calls(struct jit_lines *lines)
{
	struct cursor body = cursor_over(lines->call_record.bytes, lines->call_record.size);
	cursor_u64(&body); /* the code's address */
	for (uint64_t count = cursor_u64(&body); count; count--) {
		struct jit_call call = {.parent = cursor_u32(&body)};
		call.line = (int32_t)(cursor_u32(&body) & INT32_MAX);
		call.name = cursor_string(&body);
		call.file = usable_path(cursor_string(&body));
		if (body.failed || call.parent > lines->calls.count || !*call.name ||
		    strnlen(call.name, MAX_JIT_NAME) == MAX_JIT_NAME)
			break;
		call.depth = call.parent ? lines->calls.items[call.parent - 1].depth + 1 : 1;
		if (call.depth > MAX_INLINE_DEPTH)
			break;
		TRY(vector_push(&lines->calls, call));
	}
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct jit_line *a = left, *b = right;
	return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

/* "JS:*f /app/a.js:12:3" gives "JS:*f /app/a.js". */
static size_t length_to_position(const char *function)
{
	const char *column = strrchr(function, ':');
	const char *line = column ? memrchr(function, ':', (size_t)(column - function)) : NULL;
	return line ? (size_t)(line - function) : 0;
}

/* An entry's name ends at the NUL that comes before an address in the code, or before the padding.
 */
static size_t v8_name_length(struct cursor body, uint64_t start)
{
	size_t left = cursor_left(&body), length = 0;
	for (; length + 1 + sizeof(start) <= left && length < PATH_MAX; length++) {
		struct cursor next = cursor_over(body.at + length + 1, sizeof(start));
		if (!body.at[length] && cursor_u64(&next) - start < V8_LARGEST_CODE)
			return length;
	}
	while (left && !body.at[left - 1])
		left--;
	return left;
}

/*
 * The V8 of Node.js 20 writes a script's name after freeing it, so its start is malloc's pointers,
 * with NULs in them. If the rest fits the script in the function's name, it is that one.
 */
static const char *take_v8_name(struct jit_lines *lines, struct cursor *body, uint64_t start)
{
	size_t length = v8_name_length(*body, start), known = strlen(lines->script);
	const char *name = cursor_bytes(body, length + 1);
	if (!name || !memchr(name, 0, length))
		return or_empty(name);
	const char *script = lines->script + known - (length < known ? length : known);
	bool fits = length < known && script[-1] == ' ' &&
		    (length <= FREED_BYTES ||
		     !memcmp(name + FREED_BYTES, script + FREED_BYTES, length - FREED_BYTES));
	return fits ? script : "";
}

static struct error *read_lines(struct jit_lines *lines, bool is_v8)
{
	struct cursor body = cursor_over(lines->line_record.bytes, lines->line_record.size);
	uint64_t start = cursor_u64(&body) + (is_v8 ? V8_ADDRESS_BIAS : 0);
	const char *file = NULL;
	for (uint64_t count = cursor_u64(&body); count; count--) {
		struct jit_line line = {.offset = cursor_u64(&body) - start,
					.order = (uint32_t)lines->lines.count};
		line.line = (int32_t)cursor_u32(&body);
		uint32_t discriminator = cursor_u32(&body);
		const char *name = is_v8 ? take_v8_name(lines, &body, start) : cursor_string(&body);
		if (body.failed)
			break;
		file = strcmp(name, "\xff") ? usable_path(name) : file; /* "the same again" */
		line.call = lines->call_record.bytes ? discriminator : 0;
		line.file = line.line > 0 && line.call <= lines->calls.count ? file : NULL;
		TRY(vector_push(&lines->lines, line));
	}
	vector_sort(&lines->lines, compare_lines);
	return NULL;
}

struct error *jit_lines_read(struct jit_lines *lines, const struct jitdump_reader *reader,
			     struct jit_details details, const char *function)
{
	TRY(jitdump_read_body(reader, details.lines, &lines->line_record));
	if (!lines->line_record.bytes)
		return NULL;
	TRY(jitdump_read_body(reader, details.calls, &lines->call_record));
	if (lines->call_record.bytes)
		TRY(read_calls(lines));
	snprintf(lines->script, sizeof(lines->script), "%.*s", (int)length_to_position(function),
		 function);
	return read_lines(lines, reader->is_v8);
}

void jit_lines_deinit(struct jit_lines *lines)
{
	vector_free(&lines->lines);
	vector_free(&lines->calls);
	free(TAKE(lines->line_record.bytes));
	free(TAKE(lines->call_record.bytes));
}

const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset)
{
	size_t count = vector_count_up_to(&lines->lines, offset, offset);
	return count && lines->lines.items[count - 1].file ? &lines->lines.items[count - 1] : NULL;
}

const struct jit_line *jit_lines_first(const struct jit_lines *lines)
{
	vector_for_each(line, &lines->lines) {
		if (line->file && !line->call)
			return line;
	}
	return NULL;
}
