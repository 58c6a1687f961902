#include "lib/symbols/jit/jit_lines.h"

#include "lib/base/cursor.h"
#include "lib/base/file.h"

enum {
	MAX_INLINE_DEPTH = 128,
	/* V8 adds the size of the ELF header that `perf inject` once put before the code. */
	V8_ADDRESS_BIAS = 0x40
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

static struct error *read_lines(struct jit_lines *lines, uint64_t bias)
{
	struct cursor body = cursor_over(lines->line_record.bytes, lines->line_record.size);
	uint64_t start = cursor_u64(&body) + bias;
	const char *file = NULL;
	for (uint64_t count = cursor_u64(&body); count; count--) {
		struct jit_line line = {.offset = cursor_u64(&body) - start,
					.order = (uint32_t)lines->lines.count};
		line.line = (int32_t)cursor_u32(&body);
		uint32_t discriminator = cursor_u32(&body);
		const char *name = cursor_string(&body);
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
			     struct jit_details details)
{
	TRY(jitdump_read_body(reader, details.lines, &lines->line_record));
	if (!lines->line_record.bytes)
		return NULL;
	TRY(jitdump_read_body(reader, details.calls, &lines->call_record));
	if (lines->call_record.bytes)
		TRY(read_calls(lines));
	return read_lines(lines, reader->is_v8 ? V8_ADDRESS_BIAS : 0);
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
