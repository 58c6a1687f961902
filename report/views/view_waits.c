/* --waits: where threads waited, for how long, and who woke them. */
#include "lib/cli/cli.h"
#include "report/aggregate/wait_rows.h"
#include "report/print/grid.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

enum {
	LEADING_ROWS = 5
};

static void add_milliseconds(struct grid *grid, bool is_known, uint64_t time)
{
	double milliseconds = (double)time / (double)MILLISECOND;
	int decimals = !time || milliseconds >= 9.95 ? 0 : milliseconds >= 0.995 ? 1 : 2;
	grid_add(grid,
		 is_known ? pool_format(&grid->strings, "%.*f ms", decimals, milliseconds) : "-");
}

static void add_site(struct grid *grid, const struct wait_rows *rows, const struct wait_row *row)
{
	if (rows->has_several_apps)
		grid_add(grid, row->key.app);
	grid_add(grid, row->key.function ? row->key.function : "-");
	grid_add(grid, row->key.caller ? row->key.caller : "-");
}

static void add_cells(struct grid *grid, const struct wait_rows *rows, const struct wait_row *row)
{
	add_milliseconds(grid, true, row->blocked);
	/* With no wake-up, nothing shows where the blocked time ended. */
	add_milliseconds(grid, row->runnable > 0, row->runnable);
	grid_add(grid, pool_format(&grid->strings, "%llu", (unsigned long long)row->count));
	add_milliseconds(grid, !row->lacks_times, row->longest);
	add_site(grid, rows, row);
	grid_add(grid, waker_label(&grid->strings, row));
}

static void add_site_columns(struct grid *grid, const struct wait_rows *rows)
{
	if (rows->has_several_apps)
		grid_add_text_column(grid, "app");
	grid_add_text_column(grid, "function");
	grid_add_text_column(grid, "caller");
}

static struct error *print_rows(const struct report *report, const struct wait_rows *rows)
{
	struct grid grid DEINIT(grid_deinit) = {0};
	grid_add_number_column(&grid, "blocked");
	grid_add_number_column(&grid, "runnable");
	grid_add_number_column(&grid, "count");
	grid_add_number_column(&grid, "max");
	add_site_columns(&grid, rows);
	grid_add_text_column(&grid, "woken by");
	vector_for_each(row, &rows->all)
		add_cells(&grid, rows, row);
	return grid_print(&grid, report->options->no_header, report->out);
}

static void write_rows(const struct report *report, const struct wait_rows *rows)
{
	struct row_writer writer = plain_rows(report->options, report->out);
	row_writer_add_columns(&writer, "function", "caller", "blocked_ns", "runnable_ns", "count",
			       "max_ns", "waker", "waker_percent", "uninterruptible_ns", "app");
	report_rows_begin(report, &writer, "waits");
	vector_for_each(row, &rows->all) {
		row_writer_text(&writer, row->key.function);
		row_writer_text(&writer, row->key.caller);
		row_writer_number(&writer, row->blocked);
		row_writer_number_or_empty(&writer, row->has_states, row->runnable);
		row_writer_number(&writer, row->count);
		row_writer_number_or_empty(&writer, !row->lacks_times, row->longest);
		row_writer_text(&writer, row->waker);
		row_writer_decimal(&writer, waker_percent(row), 2);
		row_writer_number_or_empty(&writer, row->has_states, row->uninterruptible);
		row_writer_text(&writer, row->key.app);
	}
	report_rows_end(&writer);
}

/* Each is said once it concerns a hundredth of the waiting time. */
static void say_caveats(const struct wait_rows *rows)
{
	if (rows->stateless > rows->total / 100)
		cli_say("%s of these waits have no state or waker, so \"blocked\" includes their time "
			"on a run queue; they are from a format 1 file, from a recording without the "
			"scheduler's tracepoints, or began in a pause or among lost records",
			format_duration(rows->stateless).text);
	if (rows->without_waker > rows->total / 100)
		cli_say("%s of blocked time has no waker, and may include time on a run queue: the "
			"thread never woke, or an interrupt, an exiting task or a task outside the target "
			"woke it, which only --system-wide is sure to see",
			format_duration(rows->without_waker).text);
	if (rows->lacks_times)
		cli_say("these waits are kept by the second, so there is no max, a wait counts once in "
			"each second that it spans, and only its last second can have a waker");
}

struct error *view_waits(struct report *report)
{
	struct wait_rows rows DEINIT(wait_rows_deinit) = {0};
	TRY(wait_rows_build(&rows, report));
	for (size_t i = 0, count = rows.all.count; report->options->reverse && i < count / 2; i++) {
		struct wait_row row = rows.all.items[i];
		rows.all.items[i] = rows.all.items[count - 1 - i];
		rows.all.items[count - 1 - i] = row;
	}
	say_caveats(&rows);
	if (report->options->format == FORMAT_TEXT)
		return print_rows(report, &rows);
	write_rows(report, &rows);
	return NULL;
}

struct error *print_leading_waits(const struct report *summary, const struct selection *waits)
{
	struct report report DEINIT(report_deinit) = {0};
	struct wait_rows rows DEINIT(wait_rows_deinit) = {0};
	TRY(report_init(&report, summary->options, waits));
	report.out = summary->out;
	TRY(wait_rows_build(&rows, &report));
	if (!rows.all.count)
		return NULL;
	fputs("Where threads waited most (" OPREPORT " --waits lists all):\n", report.out);
	struct grid grid DEINIT(grid_deinit) = {0};
	grid_add_number_column(&grid, "waiting");
	add_site_columns(&grid, &rows);
	size_t count = rows.all.count < LEADING_ROWS ? rows.all.count : LEADING_ROWS;
	for (size_t i = 0; i < count; i++) {
		const struct wait_row *row = &rows.all.items[i];
		add_milliseconds(&grid, true, row->blocked + row->runnable);
		add_site(&grid, &rows, row);
	}
	TRY(grid_print(&grid, report.options->no_header, report.out));
	fputc('\n', report.out);
	return NULL;
}
