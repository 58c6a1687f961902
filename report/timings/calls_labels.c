/* What the views of calls say of a row. */
#include <inttypes.h>

#include "lib/symbols/elf/demangle.h"
#include "report/common/labels.h"
#include "report/timings/calls.h"

const struct probe *timing_row_probe(const struct calls_view *view, const struct timing_row *row)
{
	return &view->report.profile->probes.items[row->key.probe];
}

const char *probe_name_label(struct report *report, const struct probe *probe)
{
	return function_label(report,
			      &(struct symbol){.name = probe->name, .demangled = probe->demangled});
}

const char *probe_short_label(struct report *report, const struct probe *probe)
{
	if (!probe->demangled || report->options->demangling == DEMANGLE_NONE)
		return probe->name;
	struct text name DEINIT(text_deinit) = {0};
	bare_cpp_name(probe->demangled, &name);
	return pool_intern(&report->strings, text_string(&name));
}

const char *probe_image_label(const struct report *report, const struct probe *probe)
{
	return report->options->long_names ? probe->image_path : probe->image;
}

/* A call in inlined code is made by the function that holds it, on the line of the innermost. */
const char *caller_label(struct report *report, row_id id)
{
	const struct frame *frame = &report->profile->frames.items[id];
	return id ? symbol_label(report, frame->image, frame->symbol) : "[unknown]";
}

const char *site_label(struct report *report, const struct timing_row *row)
{
	const struct frame *frame = &report->profile->frames.items[row->key.position];
	const struct image *image = &report->profile->images.items[frame->image];
	if (row->key.is_tail_call)
		return "(tail call)";
	if (frame->file)
		return line_label(report, frame->file, frame->line);
	if (!row->key.position || image->kind == IMAGE_UNKNOWN)
		return "";
	/* The return address, as a debugger's backtrace shows it. */
	const struct symbol *symbol = &report->profile->symbols.items[frame->symbol];
	return symbol->named ? pool_format(&report->strings, "%s+0x%" PRIx64, symbol->name,
					   frame->address + 1 - symbol->address)
			     : pool_format(&report->strings, "%s+0x%" PRIx64, image->name,
					   image->base + frame->address + 1);
}

const char *source_label(struct report *report, const struct probe *probe)
{
	const char *file = or_empty(probe->file);
	return pool_format(&report->strings, "%s:%d",
			   report->options->long_names ? file : base_name(file), probe->line);
}

struct key_cells timing_row_keys(const struct calls_view *view, const struct timing_row *row)
{
	const struct {
		unsigned keys;
		struct key_cell cell;
	} all[FIXED_KEY_CELLS] = {
		{BY_CPU, {"cpu", .is_number = true, .number = row->key.cpu}},
		{BY_PID | BY_THREAD, {"pid", .is_number = true, .number = row->key.pid}},
		{BY_THREAD, {"tid", .is_number = true, .number = row->key.tid}},
		{BY_APP | BY_PID, {"app", .text = row->key.app}},
		{BY_THREAD, {"comm", .text = view->report.profile->tasks.items[row->task].comm}},
		{BY_CGROUP, {"cgroup", .text = row->key.cgroup}},
		{BY_HOST, {"host", .text = row->key.host}},
	};
	struct key_cells cells = {0};
	for (size_t i = 0; i < FIXED_KEY_CELLS; i++) {
		if (view->rows.keys & all[i].keys)
			cells.items[cells.count++] = all[i].cell;
	}
	for (size_t i = 0; i < MAX_CALL_LABELS && view->rows.labels[i]; i++)
		cells.items[cells.count++] =
			(struct key_cell){view->rows.labels[i], .text = row->key.labels[i]};
	return cells;
}

/* A call site's time includes recursive calls, whereas a function's row counts those once. */
void timing_row_times(const struct calls_view *view, const struct timing_row *row,
		      uint64_t times[CALL_TIMES])
{
	bool of_site = view->detail == CALLS_BY_SITE || view->detail == CALLS_BY_STACK;
	const uint64_t all[CALL_TIMES] = {of_site ? row->sum.wall : timing_row_wall(row),
					  row->sum.self,
					  of_site ? row->sum.on_cpu : timing_row_on_cpu(row),
					  row->sum.shortest,
					  timing_row_quantile(row, 0.5),
					  timing_row_quantile(row, 0.99),
					  row->sum.longest};
	memcpy(times, all, sizeof(all));
}

bool timing_row_has_time(const struct calls_view *view, const struct timing_row *row, size_t time)
{
	return row->sum.timed &&
	       (time != CPU_TIME || timing_row_probe(view, row)->kind != PROBE_INTERVAL);
}

/* The threshold is a share of the first row's time, or of its calls if nothing was timed. */
bool timing_row_is_hidden(const struct calls_view *view, const struct timing_row *row)
{
	const struct timing_row *first = view->rows.sorted.items[0];
	double least = view->detail == CALLS_BY_LINE ? 0 : view->report.options->threshold / 100;
	return timing_row_wall(first)
		       ? (double)timing_row_wall(row) < least * (double)timing_row_wall(first)
		       : (double)row->sum.calls < least * (double)first->sum.calls;
}
