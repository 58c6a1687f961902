#include "lib/base/message.h"

#include <stdarg.h>

#include "lib/base/clock.h"

#define UPDATE_INTERVAL (500 * MILLISECOND)

PRINTF_LIKE(1, 0)
static struct message format_list(const char *format, va_list args)
{
	struct message message;
	if (vsnprintf(message.text, sizeof(message.text), format, args) < 0)
		message.text[0] = '\0';
	return message;
}

struct message message_format(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct message message = format_list(format, args);
	va_end(args);
	return message;
}

void sink_say(const struct message_sink *sink, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (sink)
		sink->say(sink->context, format_list(format, args).text);
	va_end(args);
}

struct progress progress_start(const struct message_sink *sink)
{
	return (struct progress){sink, monotonic_now() + UPDATE_INTERVAL, false};
}

bool progress_is_due(struct progress *progress)
{
	if (monotonic_now() < progress->next_update)
		return false;
	progress->next_update = monotonic_now() + UPDATE_INTERVAL;
	return true;
}

void progress_show(struct progress *progress, const char *format, ...)
{
	const struct message_sink *sink = progress->sink;
	va_list args;
	va_start(args, format);
	if (sink && sink->show_progress)
		progress->is_shown |=
			sink->show_progress(sink->context, format_list(format, args).text);
	va_end(args);
}

void progress_clear(struct progress *progress)
{
	if (progress->is_shown)
		progress->sink->show_progress(progress->sink->context, NULL);
	progress->is_shown = false;
}
