#include "daemon/calls/call_text.h"

#include <inttypes.h>

static void add_number(const struct fetched *value, struct text *text)
{
	if (value->number_state != FETCHED_KNOWN)
		text_add(text, "%s",
			 value->number_state == FETCHED_ABSENT    ? "[none]"
			 : value->number_state == FETCHED_UNKNOWN ? "?"
								  : "[unreadable]");
	else if (value->kind == VALUE_SIGNED)
		text_add(text, "%" PRId64, (int64_t)value->number);
	else if (value->kind == VALUE_UNSIGNED)
		text_add(text, "%" PRIu64, value->number);
	else if (value->kind == VALUE_BOOL)
		text_add(text, "%s", value->number ? "true" : "false");
	else
		text_add(text, "0x%" PRIx64, value->number);
}

/* With C's escapes, as a buffer may hold any bytes. */
static void add_string(const struct fetched *value, const char *quote, struct text *text)
{
	static const char special[] = "\n\t\r\\\"", letters[] = "ntr\\\"";
	text_add(text, "%s", quote);
	for (const char *at = value->text; *at; at++) {
		const char *found = strchr(special, *at);
		if (found)
			text_add(text, "\\%c", letters[found - special]);
		else if (*at >= ' ' && *at <= '~')
			text_add_bytes(text, at, 1);
		else
			text_add(text, "\\x%02x", (unsigned char)*at);
	}
	text_add(text, "%s%s", quote, value->is_cut ? "..." : "");
}

static bool is_null(const struct fetched *value)
{
	return value->number_state == FETCHED_KNOWN && !value->number;
}

void add_label_value(const struct fetched *value, struct text *text)
{
	if (value->text_state == FETCHED_ABSENT || is_null(value))
		add_number(value, text);
	else if (value->text_state == FETCHED_KNOWN)
		add_string(value, *value->text ? "" : "\"", text);
	else
		text_add(text, "%s", value->text_state == FETCHED_UNKNOWN ? "?" : "[unreadable]");
}

static void add_argument(const struct fetched *value, struct text *text)
{
	if (value->text_state == FETCHED_KNOWN)
		add_string(value, "\"", text);
	else
		add_number(value, text);
	if (value->text_state == FETCHED_UNREADABLE && !is_null(value))
		text_add(text, " [unreadable]");
}

static uint8_t word_bits(const struct planned_probe *probe)
{
	return probe->arch ? (uint8_t)(8 * probe->arch->word_size) : 64;
}

void add_arguments(const struct planned_probe *probe, const uint64_t *values, size_t count,
		   struct text *text)
{
	const struct signature *signature = &probe->signature;
	if (signature->is_known)
		count = signature->count;
	else if (probe->arch)
		count = probe->arch->argument_count;
	for (size_t i = 0; i < count; i++) {
		const char *name = signature->is_known ? signature->parameters[i].name : NULL;
		struct fetch untyped = {FETCH_REGISTER, .index = (uint8_t)i,
					.bits = word_bits(probe)};
		struct fetched value =
			fetch_value(probe->fetches,
				    signature->is_known ? &probe->fetches->parameters[i] : &untyped,
				    values, NULL);
		if (name)
			text_add(text, "%s%s=", i ? ", " : "", name);
		else
			text_add(text, "%sarg%zu=", i ? ", " : "", i + 1);
		add_argument(&value, text);
	}
	if (signature->has_more)
		text_add_item(text, ", ", "...");
}

static bool returns_address(const char *syscall)
{
	return starts_with(syscall, "mmap") || !strcmp(syscall, "mremap") ||
	       !strcmp(syscall, "brk") || !strcmp(syscall, "shmat");
}

void add_result(const struct planned_probe *probe, uint64_t value, struct text *text)
{
	const struct signature *signature = &probe->signature;
	bool is_syscall = probe->row.kind == PROBE_SYSCALL;
	struct fetch fetch = {FETCH_RESULT, .bits = word_bits(probe)};
	if (is_syscall) {
		fetch.kind = !is_syscall_error(value) && returns_address(probe->row.name)
				     ? VALUE_ADDRESS
				     : VALUE_SIGNED;
	} else if (signature->is_known) {
		fetch.kind = signature->result.kind;
		fetch.bits = (uint8_t)(8 * signature->result.size);
	}
	if (!fetch.bits)
		return;
	struct fetched result = fetch_value(probe->fetches, &fetch, NULL, &value);
	add_number(&result, text);
	if (is_syscall && is_syscall_error(value))
		text_add(text, " (%s)", -value < 512 ? strerror((int)-value) : "to be restarted");
}
