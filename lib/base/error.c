#include "lib/base/error.h"

#include <stdarg.h>
#include <string.h>

const struct error no_memory = {ENOMEM, "out of memory"};

PRINTF_LIKE(3, 0)
static struct error *error_build(int errnum, const char *cause, const char *format, va_list args)
{
	char *context = NULL;
	if (vasprintf(&context, format, args) < 0)
		return error_no_memory();
	size_t size = strlen(context) + (cause ? strlen(cause) + 2 : 0) + 1;
	struct error *error = malloc(sizeof(*error) + size);
	if (error) {
		char *message = (char *)(error + 1);
		snprintf(message, size, "%s%s%s", context, cause ? ": " : "", cause ? cause : "");
		*error = (struct error){errnum, message};
	}
	free(context);
	return error ? error : error_no_memory();
}

struct error *error_new(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct error *error = error_build(0, NULL, format, args);
	va_end(args);
	return error;
}

struct error *error_os(int errnum, const char *format, ...)
{
	char buffer[128];
	va_list args;
	va_start(args, format);
	struct error *error =
		error_build(errnum, strerror_r(errnum, buffer, sizeof(buffer)), format, args);
	va_end(args);
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct error *error = error_build(cause->errnum, cause->message, format, args);
	va_end(args);
	error_free(cause);
	return error;
}

struct error *error_copy(const struct error *error)
{
	struct error *copy = error_new("%s", error->message);
	if (copy != &no_memory)
		copy->errnum = error->errnum;
	return copy;
}

void error_free(struct error *error)
{
	if (error != &no_memory)
		free(error);
}

struct error *error_first(struct error *earlier, struct error *later)
{
	if (!earlier)
		return later;
	error_free(later);
	return earlier;
}
