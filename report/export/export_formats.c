#include "report/export/export_formats.h"

#include <fnmatch.h>

#include "lib/base/parse.h"
#include "report/export/exporters.h"

/* The first is the default. */
static const struct export_format formats[] = {
	{"folded",
	 {"*.folded"},
	 export_folded,
	 NEED_FUNCTIONS,
	 .one_event = true,
	 .weighs_timings = true,
	 .lacks_heading = true},
	{"html",
	 {"*.html", "*.htm"},
	 export_html,
	 NEED_LINES,
	 BY_TASK,
	 .shows_timings = true,
	 .weighs_timings = true,
	 .carries_labels = true,
	 .selects_again = true,
	 .has_runtime_switch = true,
	 .write_diff = export_html_diff},
	{"svg",
	 {"*.svg"},
	 export_svg,
	 NEED_FUNCTIONS,
	 .one_event = true,
	 .weighs_timings = true,
	 .write_diff = export_svg_diff},
	{"pprof",
	 {"*.pprof", "*.pb.gz", "*.pb"},
	 export_pprof,
	 NEED_LINES,
	 BY_LABELS,
	 .weighs_timings = true,
	 .carries_labels = true,
	 .is_binary = true},
	{"callgrind",
	 {"callgrind.out*", "*.callgrind"},
	 export_callgrind,
	 NEED_LINES,
	 .shows_timings = true,
	 .places_timings = true},
	{"trace",
	 {"*.trace.json", "trace.json", "*.trace"},
	 export_trace,
	 NEED_FUNCTIONS,
	 .times = NEED_TIMES,
	 .shows_trace = true,
	 .carries_labels = true,
	 .shows_timings = true},
	{"speedscope",
	 {"*.json"},
	 export_speedscope,
	 NEED_LINES,
	 .times = NEED_TIMES_IF_KEPT,
	 .weighs_timings = true},
	{"perf-script",
	 {"*.perf"},
	 export_perf_script,
	 NEED_FUNCTIONS,
	 .times = NEED_TIMES,
	 .lacks_heading = true},
	{"clickhouse",
	 {NULL},
	 export_clickhouse,
	 NEED_FUNCTIONS,
	 .keys = BY_TASK | BY_MINUTE | BY_OFF_CPU | BY_LABELS,
	 .carries_labels = true,
	 .lacks_heading = true},
};

struct error *export_format_parse(const char *name, const struct export_format **format)
{
	const char *names[ARRAY_LENGTH(formats) + 1] = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
		names[i] = formats[i].name;
	int index;
	TRY(parse_choice(name, names, "format", &index));
	*format = &formats[index];
	return NULL;
}

static bool is_named_for(const struct export_format *format, const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(format->file_names) && format->file_names[i]; i++) {
		if (!fnmatch(format->file_names[i], name, FNM_CASEFOLD))
			return true;
	}
	return false;
}

const struct export_format *export_format_of_file(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_LENGTH(formats); i++) {
		if (is_named_for(&formats[i], base_name(path)))
			return &formats[i];
	}
	if (path && strchr(base_name(path), '.'))
		cli_say("the name %s suggests no format, so it gets %s text; --format chooses another",
			path, formats->name);
	return formats;
}
