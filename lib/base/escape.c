#include "lib/base/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct character {
	uint32_t code;
	size_t length;
	bool valid;
};

static struct character next_character(const char *text)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	struct character invalid = {bytes[0], 1, false};
	if (bytes[0] < 0x80)
		return (struct character){bytes[0], 1, true};
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return invalid;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){code, length, true};
}

static bool is_visible(struct character character)
{
	uint32_t code = character.code;
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return character.valid && !control && !reorders;
}

/* Nearly every name is plain ASCII to its end. */
static size_t plain_length(const char *text)
{
	size_t length = 0;
	while (text[length] >= ' ' && text[length] <= '~' && text[length] != '"')
		length++;
	return length;
}

/* With no stream it only measures. */
static size_t write_visible(FILE *out, const char *text, bool double_quotes)
{
	size_t width = plain_length(text);
	if (out)
		fwrite_unlocked(text, 1, width, out);
	for (text += width; *text;) {
		struct character character = next_character(text);
		bool visible = is_visible(character);
		width += visible ? 1 : 4 * character.length;
		for (size_t i = 0; out && i < character.length; i++) {
			if (visible)
				putc_unlocked(text[i], out);
			else
				fprintf(out, "\\x%02x", (unsigned char)text[i]);
		}
		if (out && double_quotes && *text == '"')
			putc_unlocked('"', out);
		text += character.length;
	}
	return width;
}

size_t put_visible(FILE *out, const char *text)
{
	return write_visible(out, text, false);
}

size_t visible_width(const char *text)
{
	return write_visible(NULL, text, false);
}

char *visible_string(const char *text)
{
	if (!text[plain_length(text)])
		return strdup(text);
	char *copy = NULL;
	size_t length;
	FILE *memory = open_memstream(&copy, &length);
	if (!memory)
		return NULL;
	put_visible(memory, text);
	if (!fclose(memory))
		return copy;
	free(copy);
	return NULL;
}

void put_xml(FILE *out, const char *text, size_t room)
{
	static const char specials[] = "<>&\"";
	static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
	for (struct character character; *text; text += character.length, room--) {
		character = next_character(text);
		if (room == 1 && text[character.length]) {
			fputs("…", out);
			return;
		}
		const char *special = strchr(specials, *text);
		/* U+FFFE and U+FFFF are valid UTF-8, but not valid XML. */
		bool is_allowed = is_visible(character) && (character.code | 1) != 0xffff;
		if (special)
			fputs(entities[special - specials], out);
		else if (is_allowed)
			fwrite_unlocked(text, 1, character.length, out);
		for (size_t i = 0; !is_allowed && i < character.length; i++)
			fprintf(out, "\\x%02x", (unsigned char)text[i]);
	}
}

void put_csv(FILE *out, const char *text)
{
	bool quoted = strpbrk(text, ",\"") != NULL;
	if (quoted)
		fputc('"', out);
	char first = text[strspn(text, " ")];
	if (first && strchr("=+-@", first))
		fputc('\'', out);
	write_visible(out, text, true);
	if (quoted)
		fputc('"', out);
}

void put_json(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		struct character character = next_character(text);
		if (!character.valid)
			fprintf(out, "\\\\x%02x", character.code);
		else if (!is_visible(character))
			fprintf(out, "\\u%04x", character.code);
		else if (*text == '"' || *text == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite_unlocked(text, 1, character.length, out);
		text += character.length;
	}
	fputc('"', out);
}
