#include "daemon/calls/call_text.h"

#include <inttypes.h>

/* A number of unknown type reads best in decimal if it is this small. */
enum {
	LARGEST_PLAIN = 65535
};

static void add_value(struct parameter type, uint64_t value, struct text *text)
{
	unsigned unused = 64 - 8U * type.size;
	int64_t with_sign = (int64_t)(value << unused) >> unused;
	value = value << unused >> unused;
	if (type.kind == VALUE_NONE && with_sign >= -LARGEST_PLAIN && with_sign <= LARGEST_PLAIN)
		type.kind = VALUE_SIGNED;
	if (type.kind == VALUE_SIGNED)
		text_add(text, "%" PRId64, with_sign);
	else if (type.kind == VALUE_UNSIGNED)
		text_add(text, "%" PRIu64, value);
	else if (type.kind == VALUE_BOOL)
		text_add(text, "%s", value ? "true" : "false");
	else
		text_add(text, "0x%" PRIx64, value);
}

static struct parameter untyped(const struct planned_probe *probe)
{
	return (struct parameter){.size = probe->arch ? (uint8_t)probe->arch->word_size
						      : sizeof(uint64_t)};
}

void add_arguments(const struct planned_probe *probe, const uint64_t *values, size_t count,
		   struct text *text)
{
	const struct signature *signature = &probe->signature;
	for (size_t i = 0; i < (signature->is_known ? signature->count : count); i++) {
		struct parameter parameter =
			signature->is_known ? signature->parameters[i] : untyped(probe);
		size_t position = signature->is_known ? parameter.argument : i;
		if (parameter.name)
			text_add(text, "%s%s=", i ? ", " : "", parameter.name);
		else
			text_add(text, "%sarg%zu=", i ? ", " : "", i + 1);
		if (parameter.size)
			add_value(parameter, values[position], text);
		else
			text_add(text, "?");
	}
	if (signature->has_more)
		text_add_item(text, ", ", "...");
}

void add_result(const struct planned_probe *probe, uint64_t value, struct text *text)
{
	if (!probe->signature.is_known)
		add_value(untyped(probe), value, text);
	else if (probe->signature.result.size)
		add_value(probe->signature.result, value, text);
	if (probe->row.kind == PROBE_SYSCALL && is_syscall_error(value))
		text_add(text, " (%s)", -value < 512 ? strerror((int)-value) : "to be restarted");
}
