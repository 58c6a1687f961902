#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/parse.h"
#include "lib/cli/row_writer.h"
#include "report/print/layout.h"
#include "tests/unit/unit.h"

static void durations_are_read_as_people_write_them(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		uint64_t milliseconds;
	} cases[] = {{"10", 10000},      {"1.5s", 1500},       {" 200 MS ", 200}, {"2min", 120000},
		     {"1h30m", 5400000}, {"1m 5s\r\n", 65000}, {".3", 300},       {"0.07s", 70}};
	uint64_t value;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_ok(parse_duration(cases[i].text, &value));
		assert_int_equal(value, cases[i].milliseconds * MILLISECOND);
	}
	const char *bad[] = {"", "-1", "nan", "1e3", "5 parsecs", "1m5", "1,5s", "0x10", "1.2.3"};
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
		assert_fails(parse_duration(bad[i], &value), "not a length of time");
	assert_fails(parse_duration("99999999999d", &value), "too long");
}

static void numbers_are_decimal_or_hexadecimal(void **state)
{
	(void)state;
	uint64_t value;
	assert_true(parse_unsigned(" 010 ", &value) && value == 10);
	assert_true(parse_unsigned("0X186A0", &value) && value == 100000);
	const char *bad[] = {"", "-1", "+1", "0x", "12a", "1 2", "18446744073709551616"};
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
		assert_false(parse_unsigned(bad[i], &value));
}

static void lists_take_ranges_spaces_and_escapes(void **state)
{
	(void)state;
	int_list numbers CLEANUP_VECTOR = {0};
	assert_ok(parse_number_list("7, 0-2\n2 5,\n", 0, 9, &numbers));
	assert_int_equal(numbers.count, 5);
	assert_memory_equal(numbers.items, ((int[]){0, 1, 2, 5, 7}), 5 * sizeof(int));
	assert_fails(parse_number_list("3-1", 0, 9, &numbers), "not a list");
	assert_fails(parse_number_list("1-10", 0, 9, &numbers), "outside 0 to 9");

	struct pool pool DEINIT(pool_deinit) = {0};
	string_list words CLEANUP_VECTOR = {0};
	assert_ok(parse_list(&pool, " a ,,f(int\\, int),", &words));
	assert_int_equal(words.count, 2);
	assert_string_equal(words.items[0], "a");
	assert_string_equal(words.items[1], "f(int, int)");
	assert_ok(parse_list(&pool, "b\r\nc<\n\nd>,e\n", &words));
	assert_int_equal(words.count, 6);
	assert_string_equal(words.items[2], "b");
	assert_string_equal(words.items[3], "c<");
}

static void put_plain(FILE *out, const char *text)
{
	size_t width = put_visible(out, text);
	assert_int_equal(width, visible_width(text));
}

static char *written(void (*put)(FILE *, const char *), const char *text)
{
	char *result = NULL;
	size_t size;
	FILE *out = open_memstream(&result, &size);
	put(out, text);
	fclose(out);
	return result;
}

static void untrusted_text_stays_text(void **state)
{
	(void)state;
	static const struct {
		void (*put)(FILE *, const char *);
		const char *text, *expected;
	} cases[] = {
		{put_plain, "na\xc3\xafve", "na\xc3\xafve"},
		{put_plain, "a\033[2J\n", "a\\x1b[2J\\x0a"},
		{put_plain, "\xc2\x9b|\xc0\xaf|\xed\xa0\x80",
		 "\\xc2\\x9b|\\xc0\\xaf|\\xed\\xa0\\x80"},
		{put_csv, "f(a, \"b\")", "\"f(a, \"\"b\"\")\""},
		{put_csv, "=cmd()", "'=cmd()"},
		{put_csv, " @x,y", "\"' @x,y\""},
		{put_json, "\"\\\n\xff", "\"\\\"\\\\\\u000a\\\\xff\""},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		char *result CLEANUP(free) = written(cases[i].put, cases[i].text);
		assert_string_equal(result, cases[i].expected);
	}
}

static void escaping_random_bytes_leaves_nothing_to_escape(void **state)
{
	(void)state;
	uint64_t seed = 2;
	for (int records = 0; records < 5000; records++) {
		char text[9] = {0};
		for (size_t i = 0; i < sizeof(text) - 1; i++)
			text[i] = (char)(1 + random_below(&seed, 255));
		char *once CLEANUP(free) = written(put_plain, text);
		char *twice CLEANUP(free) = written(put_plain, once);
		assert_string_equal(once, twice);
		assert_null(strpbrk(once, "\n\r\t\033\177"));
	}
}

static void put_titled(FILE *out, const char *title, enum output_format format)
{
	struct row_writer writer = {.out = out, .format = format};
	row_writer_add_columns(&writer, title, "cpu");
	row_writer_begin(&writer);
	row_writer_id(&writer, 7);
	row_writer_id(&writer, -1);
	row_writer_end(&writer);
}

static void put_as_csv_title(FILE *out, const char *title)
{
	put_titled(out, title, FORMAT_CSV);
}

static void put_as_json_key(FILE *out, const char *title)
{
	put_titled(out, title, FORMAT_JSON);
}

/* A counter's column is called after its event. */
static void titles_stay_text(void **state)
{
	(void)state;
	char *csv CLEANUP(free) = written(put_as_csv_title, "cpu/event=1,umask=2/");
	assert_string_equal(csv, "\"cpu/event=1,umask=2/\",cpu\n7,\n");
	char *json CLEANUP(free) = written(put_as_json_key, "a\"b");
	assert_string_equal(json, "[\n  {\"a\\\"b\": 7, \"cpu\": null}\n]");
}

static void shell_words_are_quoted_only_when_needed(void **state)
{
	(void)state;
	struct text text DEINIT(text_deinit) = {0};
	text_add_shell_word(&text, "./a-b.db");
	text_add_shell_word(&text, "it's $x");
	text_add_shell_word(&text, "");
	assert_string_equal(text.data, "./a-b.db'it'\\''s $x'''");
	assert_string_equal(group_digits(1234567).text, "1,234,567");
}

static void percentages_are_rounded_as_printf_does_it(void **state)
{
	(void)state;
	uint64_t seed = 5;
	for (int i = 0; i < 100000; i++) {
		/* Round totals give ties. */
		uint64_t whole =
			i % 2 ? 2 + random_below(&seed, 1U << 30) : UINT64_C(200000) << i % 20;
		uint64_t part = 1 + (random_below(&seed, whole - 1) >> random_below(&seed, 24));
		double percent = 100.0 * ((double)part / (double)whole);
		char expected[16];
		snprintf(expected, sizeof(expected),
			 percent >= 99.99995 ? "%7.3f"
			 : percent <= 0.001  ? "%7.1e"
					     : "%7.4f",
			 percent);
		assert_string_equal(format_percent(percent).text, expected);
	}
}

int run_text_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_people_write_them),
		cmocka_unit_test(numbers_are_decimal_or_hexadecimal),
		cmocka_unit_test(lists_take_ranges_spaces_and_escapes),
		cmocka_unit_test(untrusted_text_stays_text),
		cmocka_unit_test(escaping_random_bytes_leaves_nothing_to_escape),
		cmocka_unit_test(titles_stay_text),
		cmocka_unit_test(percentages_are_rounded_as_printf_does_it),
		cmocka_unit_test(shell_words_are_quoted_only_when_needed),
	};
	return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
