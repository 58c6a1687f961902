#include "lib/tracefs/format.h"

#include <traceevent/event-parse.h>

DEFINE_CLEANUP(struct tep_handle *, tep_free)

void tracepoint_format_deinit(struct tracepoint_format *format)
{
	vector_free(&format->fields);
	pool_deinit(&format->strings);
}

/* By the type, as older versions of libtraceevent have no flag for __rel_loc. */
static enum field_layout layout_of(const struct tep_format_field *field)
{
	return starts_with(field->type, "__rel_loc")    ? FIELD_REL_LOC
	       : starts_with(field->type, "__data_loc") ? FIELD_DATA_LOC
	       : field->flags & TEP_FIELD_IS_ARRAY      ? FIELD_ARRAY
							: FIELD_SCALAR;
}

static struct error *add_fields(struct tracepoint_format *format,
				const struct tep_format_field *parsed, bool is_common)
{
	for (; parsed; parsed = parsed->next) {
		struct tracepoint_field field = {
			.name = parsed->name,
			.type = parsed->type,
			.offset = (uint32_t)parsed->offset,
			.size = (uint32_t)parsed->size,
			.element_size = parsed->elementsize,
			.layout = layout_of(parsed),
			.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
			.is_pointer = parsed->flags & TEP_FIELD_IS_POINTER,
			/* libtraceevent also takes an array of u8, such as an IP address, for one.
			 */
			.is_string = (parsed->flags & TEP_FIELD_IS_STRING) &&
				     !(parsed->flags & TEP_FIELD_IS_POINTER) &&
				     strstr(parsed->type, "char") &&
				     !strstr(parsed->type, "unsigned"),
			.is_common = is_common,
		};
		TRY(pool_adopt(&format->strings, &field.name));
		TRY(pool_adopt(&format->strings, &field.type));
		TRY(vector_push(&format->fields, field));
	}
	return NULL;
}

struct error *tracepoint_format_parse(const char *text, struct tracepoint_format *format)
{
	/* Many print formats call kernel functions that libtraceevent lacks; see print_fmt.h. */
	const char *end = strstr(text, "\nprint fmt:");
	if (!end)
		return error_new("it is incomplete");
	struct text fields DEINIT(text_deinit) = {0};
	text_add(&fields, "%.*s\nprint fmt: \"\"\n", (int)(end - text), text);
	TRY(text_check(&fields));
	struct tep_handle *parser CLEANUP(tep_free) = tep_alloc();
	TRY_ALLOC(parser);
	tep_set_long_size(parser, sizeof(long));
	struct tep_event *event = NULL;
	enum tep_errno status = tep_parse_format(parser, &event, fields.data, fields.length, "");
	if (status) {
		char reason[128] = "";
		tep_strerror(parser, status, reason, sizeof(reason));
		return error_new("libtraceevent says: %s", reason);
	}
	TRY(add_fields(format, event->format.common_fields, true));
	return add_fields(format, event->format.fields, false);
}

struct error *tracepoint_format_read_text(int tracefs, const char *name, struct text *text)
{
	struct path file = path_format("events/%s/format", name);
	char *colon = strchr(file.text, ':');
	if (colon)
		*colon = '/';
	return read_file(tracefs_path(tracefs, file.text).text, text);
}

struct error *tracepoint_format_read(int tracefs, const char *name,
				     struct tracepoint_format *format)
{
	struct text text DEINIT(text_deinit) = {0};
	TRY(tracepoint_format_read_text(tracefs, name, &text));
	struct error *error = tracepoint_format_parse(text_string(&text), format);
	return error ? error_wrap(error, "cannot read the format of %s", name) : NULL;
}

const struct tracepoint_field *tracepoint_format_find(const struct tracepoint_format *format,
						      const char *name)
{
	vector_for_each(field, &format->fields) {
		if (!strcmp(field->name, name))
			return field;
	}
	return NULL;
}

static struct cursor part_of(struct cursor record, size_t offset, size_t size)
{
	cursor_bytes(&record, offset);
	const void *bytes = cursor_bytes(&record, size);
	return record.failed ? (struct cursor){.failed = true} : cursor_over(bytes, size);
}

struct cursor tracepoint_field_bytes(const struct tracepoint_field *field, struct cursor record)
{
	size_t size = field->size ? field->size : cursor_left(&record) - field->offset;
	struct cursor own = part_of(record, field->offset, size);
	if (field->layout == FIELD_SCALAR || field->layout == FIELD_ARRAY)
		return own;
	uint32_t word = cursor_u32(&own);
	size_t base = field->layout == FIELD_REL_LOC ? field->offset + sizeof(word) : 0;
	return own.failed ? own : part_of(record, base + (word & 0xffff), word >> 16);
}

struct error *tracepoint_field_offset(const struct tracepoint *tracepoint, const char *field,
				      uint32_t *offset)
{
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));
	struct tracepoint_format format DEINIT(tracepoint_format_deinit) = {0};
	TRY(tracepoint_format_read(tracefs, tracepoint->name, &format));
	const struct tracepoint_field *found = tracepoint_format_find(&format, field);
	if (!found)
		return error_new("%s has no field %s", tracepoint->name, field);
	*offset = found->offset;
	return NULL;
}
