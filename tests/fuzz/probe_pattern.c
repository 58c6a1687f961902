/* optime's patterns on the first line, and a symbol or path to match them with on the second. */
#include "daemon/probes/plan/pattern.h"
#include "lib/symbols/elf/demangle.h"
#include "tests/fuzz/fuzz.h"

static struct error *match_all(const char *text, const char *symbol)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list words CLEANUP_VECTOR = {0};
	TRY(pattern_split(&strings, text, &words));
	vector_for_each(word, &words) {
		struct pattern pattern;
		TRY(pattern_parse(&strings, *word, &pattern));
		bool matches = pattern_matches_function(&pattern, symbol);
		require(*pattern.name && (matches || strcmp(pattern.name, symbol) != 0));
		if (pattern.image)
			pattern_matches_file(&pattern, symbol);
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text CLEANUP(free) = text_of(data, size), *symbol = text;
	strsep(&symbol, "\n");
	error_free(match_all(text, or_empty(symbol)));
	struct text shorter DEINIT(text_deinit) = {0}, bare DEINIT(text_deinit) = {0};
	shorten_cpp_name(or_empty(symbol), &shorter);
	bare_cpp_name(or_empty(symbol), &bare);
	return 0;
}
