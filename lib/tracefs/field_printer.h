/* Shows one field of a tracepoint's record as the tracepoint's format prints it. */
#ifndef OPLITE_TRACEFS_FIELD_PRINTER_H
#define OPLITE_TRACEFS_FIELD_PRINTER_H

#include "lib/base/text.h"
#include "lib/tracefs/format.h"

enum field_style {
	STYLE_NUMBER,
	STYLE_POINTER,
	STYLE_CODE, /* printed as a pointer; the caller can name it */
	STYLE_STRING,
	STYLE_KERNEL_STRING, /* the address of a constant that printk_formats lists */
	STYLE_IP_ADDRESS,
	STYLE_SOCKET_ADDRESS,
	STYLE_ARRAY
};

struct field_printer {
	struct tracepoint_field field;
	enum field_style style;
	struct tep_handle *parser; /* of a number, unless it is plain decimal */
};

/* `format` is the text of the format file. The field's strings are borrowed. */
struct error *field_printer_init(struct field_printer *printer, const char *format,
				 const struct tracepoint_field *field);
void field_printer_deinit(struct field_printer *printer);
/* `bytes` are from tracepoint_field_bytes, and `kernel_strings` is printk_formats or "". */
struct error *field_printer_print(const struct field_printer *printer, struct cursor bytes,
				  const char *kernel_strings, struct text *text);

bool field_is_integer(const struct tracepoint_field *field);
/* A signed one is sign-extended. */
uint64_t field_integer(const struct tracepoint_field *field, struct cursor bytes);

#endif
