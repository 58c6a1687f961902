#include "report/annotate/source_fit.h"

#include <ctype.h>

#include "lib/base/file.h"

#define BLANKS " \t\f\v\r"
#define SPACE BLANKS "\n"

enum {
	MAX_RAW_DELIMITER = 16, /* as in the C++ standard */
	MAX_HEAD_BYTES = 8192
};

/* The text with its comments turned to spaces, and the insides of its literals to quotes. */
struct bare_code {
	char *text;
	VECTOR(const char *) lines; /* from line 1, and then the text's end */
};

static void bare_code_deinit(struct bare_code *code)
{
	free(code->text);
	vector_free(&code->lines);
}

static bool is_c_family(const char *path)
{
	const char *suffix = strrchr(base_name(path), '.');
	return suffix && strstr(" .c .h .C .cc .cpp .cxx .c++ .hh .hpp .hxx .ipp .tcc .inl ",
				path_format(" %s ", suffix).text);
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || (letter & 0x80);
}

static size_t word_length(const char *at)
{
	size_t length = 0;
	while (is_in_word(at[length]))
		length++;
	return length;
}

static char *past(char *at, const char *end)
{
	char *found = strstr(at, end);
	return found ? found + strlen(end) : at + strlen(at);
}

static char *past_literal(char *at, bool is_raw)
{
	size_t delimiter = strcspn(at + 1, "(\n");
	if (is_raw && delimiter <= MAX_RAW_DELIMITER)
		return past(at, path_format(")%.*s\"", (int)delimiter, at + 1).text);
	char quote = *at++;
	for (; *at && *at != quote && *at != '\n'; at++)
		at += *at == '\\' && at[1];
	return at + (*at == quote);
}

static void strip(char *text)
{
	for (char *at = text, *end; *at; at = end) {
		char filler = ' ';
		if (starts_with(at, "//")) {
			end = at + strcspn(at, "\n");
		} else if (starts_with(at, "/*")) {
			end = past(at + 2, "*/");
		} else if (*at == '"' || *at == '\'') {
			end = past_literal(at, *at == '"' && at > text && at[-1] == 'R');
			filler = '"';
		} else {
			/* A number can have separators, as in 1'000. */
			end = at + (isdigit((unsigned char)*at)
					    ? strspn(at, "0123456789abcdefABCDEFxX'")
				    : is_in_word(*at) ? word_length(at)
						      : 1);
			continue;
		}
		for (; at < end; at++)
			*at = (char)(*at == '\n' ? '\n' : filler);
	}
}

static struct error *bare_code_make(struct bare_code *code, const char *text, size_t size)
{
	TRY_ALLOC(code->text = calloc(size + 1, 1));
	for (size_t i = 0; i < size; i++) {
		bool is_lone_return = text[i] == '\r' && (i + 1 == size || text[i + 1] != '\n');
		code->text[i] = (char)(is_lone_return ? '\n' : text[i] ? text[i] : ' ');
	}
	strip(code->text);
	for (char *at = code->text; *at; at = past(at, "\n"))
		TRY(vector_push(&code->lines, at));
	return vector_push(&code->lines, code->text + size);
}

/* What follows a line's #, or an empty string. */
static const char *directive_of(const char *line)
{
	line += strspn(line, BLANKS);
	return *line == '#' ? line + 1 + strspn(line + 1, BLANKS) : "";
}

static bool renumbers_lines(const struct bare_code *code)
{
	vector_for_each(line, &code->lines) {
		const char *directive = directive_of(*line);
		if (starts_with(directive, "line") || isdigit((unsigned char)*directive))
			return true;
	}
	return false;
}

static bool can_have_code(const struct bare_code *code, size_t number)
{
	if (number >= code->lines.count)
		return false;
	const char *line = code->lines.items[number - 1];
	return !strchr("\n", line[strspn(line, BLANKS)]) &&
	       !starts_with(directive_of(line), "include");
}

/*
 * The identifier that a function is defined by, or an empty string for what the compiler named: a
 * clone, a lambda, an operator, a thunk, a constructor or a destructor.
 */
static struct path identifier_of(const struct symbol *symbol)
{
	const char *name = symbol_readable_name(symbol);
	if (!symbol->named || symbol->aliases || strchr(symbol->name, '.') ||
	    starts_with(symbol->name, "_ZT") || strpbrk(name, "{~") || strstr(name, "operator"))
		return (struct path){0};
	struct path outer = {0}, last = {0};
	for (int depth = 0; *name && (depth || *name != '(' || starts_with(name, "(anonymous"));) {
		size_t length = word_length(name);
		if (length && !depth) {
			outer = last;
			last = path_format("%.*s", (int)length, name);
		}
		depth += !!strchr("<([", *name) - !!strchr(">)]", *name);
		name += length ? length : 1;
	}
	/* A local class's method is named after the parameters of the function around it. */
	return strstr(name, ")::") || strstr(name, "const::") || !strcmp(outer.text, last.text)
		       ? (struct path){0}
		       : last;
}

static const char *find_word(const char *text, const char *from, const char *end, const char *word)
{
	size_t length = strlen(word);
	for (; (from = memmem(from, (size_t)(end - from), word, length)); from++) {
		if ((from == text || !is_in_word(from[-1])) && !is_in_word(from[length]))
			return from;
	}
	return NULL;
}

/* If parameters and a body follow a name, the body's opening brace. */
static const char *find_body(const char *at)
{
	at += strspn(at, SPACE);
	if (*at != '(')
		return NULL;
	const char *start = at;
	for (int depth = 0; *at && at - start < MAX_HEAD_BYTES && (depth || at == start); at++)
		depth += (*at == '(') - (*at == ')');
	while (is_in_word(*(at += strspn(at, SPACE))))
		at += word_length(at);
	return *at == '{' ? at : NULL;
}

/* Code from a macro has the line of the macro's use: a leading call, or a word in capitals. */
static bool may_use_macro(const char *line, const char *end)
{
	line += strspn(line, BLANKS);
	size_t length = word_length(line);
	if (length && line[length] == '(')
		return true;
	for (; line < end; line += length ? length : 1) {
		length = word_length(line);
		if (length > 2 && isupper((unsigned char)line[1]) &&
		    strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length)
			return true;
	}
	return false;
}

/*
 * A function's first row is where its qualified name starts, or on its opening brace. A name can
 * come from a macro, so it is evidence only if the file plainly defines it somewhere else.
 */
static bool is_defined_elsewhere(const struct bare_code *code, const char *name, size_t number)
{
	const char *line = code->lines.items[number - 1], *end = code->lines.items[number];
	const char *head = line, *last = code->lines.items[code->lines.count - 1];
	while (head > code->text && line - head < MAX_HEAD_BYTES && !strchr(";{}", head[-1]))
		head--;
	/* The head can go on below the line. In a body that opens on it, the name may be a call's.
	 */
	const char *body_start = memmem(line, (size_t)(end - line), ") {", strlen(") {"));
	const char *head_end = line + strcspn(line, ";{}");
	head_end = body_start ? body_start : head_end > end ? head_end : end;
	if (find_word(code->text, head, head_end, name) || may_use_macro(line, end))
		return false;
	bool is_defined = false;
	for (const char *at = code->text; (at = find_word(code->text, at, last, name)); at++) {
		const char *body = find_body(at + strlen(name));
		if (body && at < end && body >= line)
			return false;
		is_defined |= body != NULL;
	}
	return is_defined;
}

struct error *source_find_moved_lines(const struct profile *profile, const char *path,
				      const char *text, size_t size, bool *has_moved)
{
	*has_moved = false;
	if (!is_c_family(path))
		return NULL;
	struct bare_code code DEINIT(bare_code_deinit) = {0};
	TRY(bare_code_make(&code, text, size));
	if (renumbers_lines(&code))
		return NULL;
	bool *is_this_file CLEANUP(free) = calloc(profile->source_files.count, sizeof(bool));
	TRY_ALLOC(is_this_file);
	profile_for_each(file, &profile->source_files)
		is_this_file[profile_id_of(file, &profile->source_files)] =
			same_text(file->path, path);
	profile_for_each(frame, &profile->frames) {
		if (is_this_file[frame->file] && frame->line > 0)
			*has_moved |= !can_have_code(&code, (size_t)frame->line);
	}
	profile_for_each(symbol, &profile->symbols) {
		if (*has_moved || !is_this_file[symbol->file] || symbol->line <= 0)
			continue;
		struct path name = identifier_of(symbol);
		*has_moved = !can_have_code(&code, (size_t)symbol->line) ||
			     (*name.text &&
			      is_defined_elsewhere(&code, name.text, (size_t)symbol->line));
	}
	return NULL;
}
