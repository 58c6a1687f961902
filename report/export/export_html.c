/*
 * One page that needs no other file. The profile is JSON, in gzip, in base 64: that is small enough
 * to mail, and no name in it can be taken for markup.
 */
#include <zlib.h>

#include "report/export/exporters.h"
#include "report/export/page_data.h"

enum {
	BYTES_PER_LINE = 57, /* 76 characters, as in mail */
	LINES_PER_BLOCK = 1024
};

static void put_base64(FILE *out, const unsigned char *bytes, size_t length)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < length; at += 3) {
		size_t taken = length - at < 3 ? length - at : 3;
		uint32_t bits = 0;
		for (size_t i = 0; i < 3; i++)
			bits = bits << 8 | (i < taken ? bytes[at + i] : 0);
		if (at % BYTES_PER_LINE == 0)
			putc_unlocked('\n', out);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= taken ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
	}
}

static struct error *put_packed(FILE *out, const char *text, size_t length)
{
	z_stream gzip = {.next_in = (Bytef *)text, .avail_in = (uInt)length};
	TRY_ALLOC(deflateInit2(&gzip, 4, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) ==
		  Z_OK);
	/* Every block but the last is full, so only the last is padded. */
	for (int status = Z_OK; status == Z_OK;) {
		unsigned char block[BYTES_PER_LINE * LINES_PER_BLOCK];
		gzip.next_out = block;
		gzip.avail_out = sizeof(block);
		status = deflate(&gzip, Z_FINISH);
		put_base64(out, block, sizeof(block) - gzip.avail_out);
	}
	deflateEnd(&gzip);
	return NULL;
}

/* Frees the page, so that two are never in memory at once. */
static struct error *write_data(struct web_page *page, bool is_first, FILE *out)
{
	/* Browsers refuse a longer string. */
	static const size_t longest_json = 500 << 20;
	char *json CLEANUP(free) = NULL;
	size_t length;
	FILE *memory = open_memstream(&json, &length);
	TRY_ALLOC(memory);
	struct error *error = page_write_json(page, memory);
	bool has_failed = ferror(memory);
	TRY(error_first(error, fclose(memory) || has_failed ? error_no_memory() : NULL));
	web_page_deinit(page);
	*page = (struct web_page){0};
	if (length > longest_json)
		return error_new(
			"the page would hold %s, which no browser opens; choose less with --from and --to, --focus or an application's name",
			format_size(length).text);
	fprintf(out, "%s<script type=\"application/gzip\" id=\"%s\">",
		is_first ? (const char *)page_shell : "",
		is_first ? "data" : "data-without-runtime");
	TRY(put_packed(out, json, length));
	fputs("\n</script>\n", out);
	return NULL;
}

/* The switch is left out if a filter such as --focus then chooses other samples. */
static struct error *write_without_runtime(const struct report *whole)
{
	struct selection_options options = options_without_runtime(whole->selection->options);
	struct selection selection DEINIT(selection_deinit) = {0};
	TRY(selection_make(whole->profile, &options, &selection));
	if (!selections_have_same_totals(whole->selection, &selection))
		return NULL;
	struct report report DEINIT(report_deinit) = {0};
	TRY(report_init(&report, whole->options, &selection));
	struct web_page page DEINIT(web_page_deinit) = {0};
	TRY(web_page_of_report(&page, &report));
	return write_data(&page, false, whole->out);
}

struct error *export_html(struct report *report)
{
	struct web_page page DEINIT(web_page_deinit) = {0};
	TRY(web_page_of_report(&page, report));
	TRY(write_data(&page, true, report->out));
	if (report->selection->options->stacks_without_runtime.count)
		TRY(write_without_runtime(report));
	fputs("</html>\n", report->out);
	return NULL;
}

struct error *export_html_diff(struct comparison *comparison, FILE *out)
{
	struct web_page page DEINIT(web_page_deinit) = {0};
	TRY(web_page_of_comparison(&page, comparison));
	TRY(write_data(&page, true, out));
	bool has_switch;
	TRY(comparison_hide_runtime(comparison, &has_switch));
	if (has_switch) {
		TRY(web_page_of_comparison(&page, comparison));
		TRY(write_data(&page, false, out));
	}
	fputs("</html>\n", out);
	return NULL;
}
