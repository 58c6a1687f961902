/* The fields of a tracepoint's raw record, from its format file, as libtraceevent parses it. */
#ifndef OPLITE_TRACEFS_FORMAT_H
#define OPLITE_TRACEFS_FORMAT_H

#include "lib/base/cursor.h"
#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/tracefs/tracepoint.h"

enum field_layout {
	FIELD_SCALAR,
	FIELD_ARRAY,    /* in place; one of size 0 runs to the end of the record */
	FIELD_DATA_LOC, /* a word: the data's length in its high half, and its offset in the low */
	FIELD_REL_LOC   /* the same, but the offset counts from the end of the word */
};

struct tracepoint_field {
	const char *name, *type; /* the type as the kernel declares it, such as "const char *" */
	uint32_t offset, size;
	uint32_t element_size; /* of an array or dynamic data */
	enum field_layout layout;
	bool is_signed, is_pointer;
	bool is_string; /* characters that are in the record, so not a `char *` */
	bool is_common; /* in the header that every tracepoint has, such as common_pid */
};

/* Start from a zeroed one, and deinit it also after a failure. */
struct tracepoint_format {
	VECTOR(struct tracepoint_field) fields; /* in the record's order */
	struct pool strings;
};

void tracepoint_format_deinit(struct tracepoint_format *format);
struct error *tracepoint_format_parse(const char *text, struct tracepoint_format *format);
/* `name` is "subsystem:name", as the kernel spells it. */
struct error *tracepoint_format_read_text(int tracefs, const char *name, struct text *text);
struct error *tracepoint_format_read(int tracefs, const char *name,
				     struct tracepoint_format *format);
/* NULL if there is none. */
const struct tracepoint_field *tracepoint_format_find(const struct tracepoint_format *format,
						      const char *name);
/* The field's bytes in a PERF_SAMPLE_RAW record. The cursor has failed if they lie outside it. */
struct cursor tracepoint_field_bytes(const struct tracepoint_field *field, struct cursor record);

/* For a caller that needs nothing else of the format. */
struct error *tracepoint_field_offset(const struct tracepoint *tracepoint, const char *field,
				      uint32_t *offset);

#endif
