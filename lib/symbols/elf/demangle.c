#include "lib/symbols/elf/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "config.h"

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* A short name can expand without bound, and libiberty's callbacks cannot ask it to stop. */
enum {
	MAX_READABLE_LENGTH = 1 << 16
};

struct expansion {
	struct text *text;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *context)
{
	struct expansion *expansion = context;
	if (expansion->text->length + length > MAX_READABLE_LENGTH)
		longjmp(expansion->too_long, 1);
	if (length)
		text_add_bytes(expansion->text, piece, length);
}

static bool expand(const char *name, struct text *readable)
{
	struct expansion expansion = {.text = readable};
	if (setjmp(expansion.too_long))
		return false;
	/* Rust first: its older names are also valid C++ names. */
	if (rust_demangle_callback(name, 0, add_piece, &expansion))
		return true;
	readable->length = 0;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI, add_piece, &expansion);
}
#else
static bool expand(const char *name, struct text *readable)
{
	(void)name, (void)readable;
	return false;
}
#endif

bool demangle(const char *name, struct text *readable)
{
	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		return false;
	/* A version or "@plt" is no part of the mangling. */
	size_t length = strcspn(name, "@");
	char *mangled CLEANUP(free) = strndup(name, length);
	if (mangled && expand(mangled, readable)) {
		text_add(readable, "%s", name + length);
		if (!readable->failed)
			return true;
	}
	text_deinit(readable);
	return false;
}

/* The length of a defaulted template argument that starts here, with its comma; or 0. */
static size_t default_argument_length(const char *text)
{
	static const char *const defaults[] = {
		", std::allocator<", ", std::char_traits<", ", std::less<",
		", std::equal_to<",  ", std::hash<",        ", std::default_delete<",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(defaults); i++) {
		if (!starts_with(text, defaults[i]))
			continue;
		size_t length = strlen(defaults[i]);
		for (int depth = 1; text[length] && depth; length++)
			depth += (text[length] == '<') - (text[length] == '>');
		return length + starts_with(text + length, " >");
	}
	return 0;
}

static void shorten_string_type(struct text *text)
{
	static const char *const types[][2] = {
		{"basic_string<char>", "string"},           {"basic_string<wchar_t>", "wstring"},
		{"basic_string_view<char>", "string_view"}, {"basic_ostream<char>", "ostream"},
		{"basic_istream<char>", "istream"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(types) && !text->failed; i++) {
		if (ends_with(text->data, types[i][0])) {
			text->length -= strlen(types[i][0]);
			text_add(text, "%s", types[i][1]);
		}
	}
}

void shorten_cpp_name(const char *name, struct text *shorter)
{
	int depth = 0;
	for (const char *at = name; *at;) {
		bool starts_word =
			at == name || !(isalnum((unsigned char)at[-1]) || strchr("_:", at[-1]));
		size_t skipped = depth > 0 ? default_argument_length(at) : 0;
		if (!skipped && starts_word && starts_with(at, "std::"))
			skipped = strlen("std::");
		/* The space that keeps ">>" apart is not needed after a shortened name. */
		if (!skipped && starts_with(at, " >") && !ends_with(text_string(shorter), ">"))
			skipped = 1;
		if (skipped) {
			at += skipped;
			continue;
		}
		depth += (*at == '<') - (*at == '>');
		text_add_bytes(shorter, at, 1);
		if (*at++ == '>')
			shorten_string_type(shorter);
	}
}

void bare_cpp_name(const char *readable, struct text *name)
{
	/* Rust's "<Type as Trait>::method" has no types to drop. */
	if (*readable == '<') {
		text_add(name, "%s", readable);
		return;
	}
	const char *unnamed = "(anonymous namespace)::";
	int depth = 0;
	for (const char *at = readable; *at; at++) {
		if (!depth && starts_with(at, "operator") &&
		    (at == readable || strchr(": ", at[-1]))) {
			size_t length =
				strlen("operator") + (starts_with(at, "operator()") ? 2 : 0);
			text_add_bytes(name, at, length + strcspn(at + length, "("));
			return;
		}
		if (starts_with(at, unnamed))
			at += strlen(unnamed) - 1;
		else if (!depth && *at == '(')
			return;
		else if (strchr("<[", *at) || (depth && strchr(">]", *at)))
			depth += strchr("<[", *at) ? 1 : -1;
		else if (!depth && *at == ' ')
			name->length = 0;
		else if (!depth)
			text_add_bytes(name, at, 1);
	}
}

/* The length of a name's last ".isra.0" or the like; 0 if it ends in none. */
static size_t clone_suffix_length(const char *name, size_t length)
{
	static const char *const suffixes[] = {".cold",      ".cold.", ".isra.",   ".constprop.",
					       ".lto_priv.", ".part.", ".__uniq.", ".llvm."};
	size_t end = length;
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		bool is_numbered = suffixes[i][size - 1] == '.';
		if (end > size && is_numbered == (end < length) &&
		    !memcmp(name + end - size, suffixes[i], size))
			return length - end + size;
	}
	return 0;
}

size_t source_name_length(const char *name)
{
	size_t length = strlen(name);
	for (size_t suffix; (suffix = clone_suffix_length(name, length));)
		length -= suffix;
	return length;
}
