#include "lib/tracefs/field_printer.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <traceevent/event-parse.h>

#include "lib/tracefs/print_fmt.h"

DEFINE_CLEANUP(struct tep_handle *, tep_free)

/* What libtraceevent is given: a tracepoint with one field, whatever the real record holds. */
struct lone_field_record {
	uint16_t type;
	uint8_t unused[6];
	uint8_t value[8];
};

bool field_is_integer(const struct tracepoint_field *field)
{
	return field->layout == FIELD_SCALAR && field->size <= sizeof(uint64_t) &&
	       __builtin_popcount(field->size) == 1;
}

uint64_t field_integer(const struct tracepoint_field *field, struct cursor bytes)
{
	switch (field->size) {
	case 1:
		return field->is_signed ? (uint64_t)(int8_t)cursor_u8(&bytes) : cursor_u8(&bytes);
	case 2:
		return field->is_signed ? (uint64_t)(int16_t)cursor_u16(&bytes)
					: cursor_u16(&bytes);
	case 4:
		return field->is_signed ? (uint64_t)(int32_t)cursor_u32(&bytes)
					: cursor_u32(&bytes);
	default:
		return cursor_u64(&bytes);
	}
}

static enum field_style style_of(const struct tracepoint_field *field, const char *conversion)
{
	if (field->is_string)
		return STYLE_STRING;
	if (starts_with(conversion, "%pIS"))
		return STYLE_SOCKET_ADDRESS;
	if (starts_with(conversion, "%pI"))
		return STYLE_IP_ADDRESS;
	if (!field_is_integer(field))
		return STYLE_ARRAY;
	/* Before Linux 5.5, kmem's tracepoints print call_site with %lx, as probes do __probe_ip.
	 */
	if ((starts_with(conversion, "%p") && conversion[2] && strchr("SsFfB", conversion[2])) ||
	    !strcmp(field->name, "call_site") || starts_with(field->name, "__probe_"))
		return STYLE_CODE;
	if (field->is_pointer && !strcmp(conversion, "%s"))
		return STYLE_KERNEL_STRING;
	return field->is_pointer || strstr(conversion, "%p") ? STYLE_POINTER : STYLE_NUMBER;
}

/* Leaves the parser NULL if libtraceevent cannot evaluate the expressions. */
static struct error *parse_alone(struct field_printer *printer, const struct field_print_fmt *print)
{
	const struct tracepoint_field *field = &printer->field;
	struct text format DEINIT(text_deinit) = {0};
	text_add(&format,
		 "name: alone\nID: 1\nformat:\n"
		 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		 "\tfield:int %s;\toffset:%zu;\tsize:%u;\tsigned:%d;\n\nprint fmt: \"%s\"%s\n",
		 field->name, offsetof(struct lone_field_record, value), field->size,
		 field->is_signed, print->conversions.data, print->arguments.data);
	TRY(text_check(&format));
	struct tep_handle *parser CLEANUP(tep_free) = tep_alloc();
	TRY_ALLOC(parser);
	enum tep_endian order = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;
	tep_set_file_bigendian(parser, order);
	tep_set_local_bigendian(parser, order);
	tep_set_long_size(parser, sizeof(long));
	tep_set_loglevel(TEP_LOG_NONE);
	struct tep_event *event = NULL;
	if (!tep_parse_format(parser, &event, format.data, format.length, "") &&
	    !((unsigned)event->flags & TEP_EVENT_FL_FAILED))
		printer->parser = TAKE(parser);
	return NULL;
}

struct error *field_printer_init(struct field_printer *printer, const char *format,
				 const struct tracepoint_field *field)
{
	struct field_print_fmt print DEINIT(field_print_fmt_deinit) = {0};
	*printer = (struct field_printer){.field = *field};
	TRY(print_fmt_find_field(format, field->name, &print));
	printer->style = style_of(field, text_string(&print.conversions));
	return printer->style == STYLE_NUMBER && print.conversions.length
		       ? parse_alone(printer, &print)
		       : NULL;
}

void field_printer_deinit(struct field_printer *printer)
{
	if (printer->parser)
		tep_free(TAKE(printer->parser));
}

static void print_number(const struct field_printer *printer, struct cursor bytes,
			 struct text *text)
{
	size_t before = text->length;
	if (printer->parser) {
		struct lone_field_record data = {.type = 1};
		memcpy(data.value, bytes.at, printer->field.size);
		struct tep_record record = {.data = &data, .size = sizeof(data)};
		struct trace_seq printed;
		trace_seq_init(&printed);
		tep_print_event(printer->parser, &printed, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&printed);
		if (printed.state == TRACE_SEQ__GOOD)
			text_add(text, "%s", trim(printed.buffer));
		trace_seq_destroy(&printed);
	}
	/* __print_flags prints nothing for 0. */
	if (text->length > before)
		return;
	uint64_t value = field_integer(&printer->field, bytes);
	if (printer->field.is_signed)
		text_add(text, "%" PRId64, (int64_t)value);
	else
		text_add(text, "%" PRIu64, value);
}

/* A line of printk_formats is: 0xffffffff82a01234 : "text" */
static bool print_kernel_string(uint64_t address, const char *kernel_strings, struct text *text)
{
	char opening[32];
	snprintf(opening, sizeof(opening), "0x%" PRIx64 " : \"", address);
	const char *found = strstr(kernel_strings, opening);
	if (!found)
		return false;
	found += strlen(opening);
	size_t length = strcspn(found, "\n");
	text_add_bytes(text, found, length - (length > 0));
	return true;
}

static bool print_ip_address(const void *address, size_t size, struct text *text)
{
	char printed[INET6_ADDRSTRLEN];
	if (size != sizeof(struct in_addr) && size != sizeof(struct in6_addr))
		return false;
	inet_ntop(size == sizeof(struct in_addr) ? AF_INET : AF_INET6, address, printed,
		  sizeof(printed));
	text_add(text, "%s", printed);
	return true;
}

static bool print_socket_address(struct cursor bytes, struct text *text)
{
	uint16_t family = cursor_u16(&bytes), port = ntohs(cursor_u16(&bytes));
	bool is_v6 = family == AF_INET6;
	if (is_v6)
		cursor_u32(&bytes); /* sin6_flowinfo */
	size_t size = is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	const void *address = cursor_bytes(&bytes, size);
	if (bytes.failed || (!is_v6 && family != AF_INET))
		return false;
	text_add(text, "%s", is_v6 ? "[" : "");
	print_ip_address(address, size, text);
	text_add(text, "%s:%u", is_v6 ? "]" : "", port);
	return true;
}

/* In hexadecimal: bytes with colons between, as in a MAC address, and wider elements with commas.
 */
static void print_array(const struct tracepoint_field *field, struct cursor bytes,
			struct text *text)
{
	struct tracepoint_field element = {.size = field->element_size};
	if (!field_is_integer(&element))
		element.size = 1;
	for (bool is_first = true; cursor_left(&bytes) >= element.size; is_first = false) {
		uint64_t value = field_integer(&element, bytes);
		cursor_bytes(&bytes, element.size);
		if (element.size == 1)
			text_add(text, "%s%02" PRIx64, is_first ? "" : ":", value);
		else
			text_add(text, "%s0x%" PRIx64, is_first ? "" : ",", value);
	}
}

struct error *field_printer_print(const struct field_printer *printer, struct cursor bytes,
				  const char *kernel_strings, struct text *text)
{
	const struct tracepoint_field *field = &printer->field;
	const char *characters = (const char *)bytes.at;
	switch (printer->style) {
	case STYLE_NUMBER:
		print_number(printer, bytes, text);
		break;
	case STYLE_STRING:
		text_add_bytes(text, characters, strnlen(characters, cursor_left(&bytes)));
		break;
	case STYLE_KERNEL_STRING:
		if (print_kernel_string(field_integer(field, bytes), kernel_strings, text))
			break;
		__attribute__((fallthrough));
	case STYLE_POINTER:
	case STYLE_CODE:
		text_add(text, "0x%" PRIx64, field_integer(field, bytes));
		break;
	case STYLE_IP_ADDRESS:
		if (!print_ip_address(bytes.at, cursor_left(&bytes), text))
			print_array(field, bytes, text);
		break;
	case STYLE_SOCKET_ADDRESS:
		if (!print_socket_address(bytes, text))
			print_array(field, bytes, text);
		break;
	case STYLE_ARRAY:
		print_array(field, bytes, text);
		break;
	}
	return text_check(text);
}
