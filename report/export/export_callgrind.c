/* Callgrind's format, for KCachegrind and callgrind_annotate: costs by address and line. */
#include <ctype.h>
#include <inttypes.h>

#include "config.h"
#include "lib/base/escape.h"
#include "report/common/latency.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"
#include "report/export/call_graph.h"
#include "report/export/exporters.h"
#include "report/load/targets.h"

#define NO_FILE "???"

/* Callgrind's readers identify a function by object, file and name, and not by address. */
struct namesakes {
	struct {
		const char *object, *file, *name;
	} key;
	uint32_t count;
};

/* Each series of costs is rounded on its own. A function's lines are consecutive in each. */
enum cost_series {
	SELF_COSTS,
	CALL_COSTS,
	TOTAL_COSTS,
	COST_SERIES
};

struct writer {
	struct report *report;
	struct call_graph graph;
	/* Each kind of name is numbered on its own, and spelt out only once. */
	struct table objects, files, functions;
	struct table namesakes;
	const char *file;                             /* of the lines being written */
	VECTOR(struct cumulative_rounding) roundings; /* by column, then by series */
};

static void writer_deinit(struct writer *writer)
{
	call_graph_deinit(&writer->graph);
	table_deinit(&writer->objects);
	table_deinit(&writer->files);
	table_deinit(&writer->functions);
	table_deinit(&writer->namesakes);
	vector_free(&writer->roundings);
}

static struct error *write_name(struct writer *writer, const char *tag, struct table *names,
				const char *name)
{
	FILE *out = writer->report->out;
	bool is_new;
	/* A number with nothing after it would refer to an earlier name. */
	TRY_ALLOC(name && (name = pool_intern(&writer->report->strings,
					      name[strspn(name, " ")] ? name : "?")));
	const void *entry = table_upsert(names, &name, &is_new);
	TRY_ALLOC(entry);
	fprintf(out, "%s=(%" PRIu32 ")%s", tag, table_index(names, entry) + 1, is_new ? " " : "");
	if (is_new)
		put_visible(out, name);
	fputc('\n', out);
	return NULL;
}

static const char *object_of(const struct profile *profile, const struct graph_function *function)
{
	return function->key.app ? profile->apps.items[function->key.app].path
				 : profile->images.items[function->key.image].path;
}

static const char *file_of(const struct profile *profile, const struct graph_function *function)
{
	row_id file = profile->symbols.items[function->key.symbol].file;
	return file ? profile->source_files.items[file].path : NO_FILE;
}

static struct namesakes *namesakes_of(struct writer *writer, const struct graph_function *function)
{
	struct pool *strings = &writer->report->strings;
	const char *name = graph_function_label(writer->report, function);
	struct namesakes wanted = {
		.key = {object_of(writer->report->profile, function),
			pool_intern(strings, file_of(writer->report->profile, function)),
			name ? pool_intern(strings, name) : NULL}};
	return wanted.key.file && wanted.key.name
		       ? table_upsert(&writer->namesakes, &wanted.key, NULL)
		       : NULL;
}

static struct error *count_namesakes(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->graph.functions.count; i++) {
		const struct graph_function *function = graph_function_at(&writer->graph, i);
		struct namesakes *namesakes = namesakes_of(writer, function);
		TRY_ALLOC(namesakes);
		namesakes->count += !function->key.app;
	}
	return NULL;
}

static const char *name_of(struct writer *writer, const struct graph_function *function)
{
	const struct profile *profile = writer->report->profile;
	const struct namesakes *namesakes = namesakes_of(writer, function);
	if (!namesakes || namesakes->count <= 1 || function->key.app)
		return namesakes ? namesakes->key.name : NULL;
	return pool_format(&writer->report->strings, "%s (%s+0x%" PRIx64 ")", namesakes->key.name,
			   profile->images.items[function->key.image].name,
			   profile->symbols.items[function->key.symbol].address);
}

static void write_position(const struct writer *writer, const struct graph_function *function,
			   uint64_t address, int line)
{
	uint64_t base = writer->report->profile->images.items[function->key.image].base;
	fprintf(writer->report->out, "0x%" PRIx64 " %d", base + address, line > 0 ? line : 0);
}

static void write_costs(struct writer *writer, enum cost_series series, const struct cell *cells,
			uint64_t probed_time)
{
	const struct report *report = writer->report;
	for (size_t i = 0; i < report->totals.count; i++)
		fprintf(report->out, " %" PRIu64,
			round_next(&writer->roundings.items[i * COST_SERIES + series],
				   cells[i].weight));
	if (writer->graph.has_timings || !report->totals.count)
		fprintf(report->out, " %" PRIu64, probed_time);
	fputc('\n', report->out);
}

/* Readers take only letters, digits and underscores in an event's short name. */
static struct error *add_event(struct writer *writer, const char *name, const char *unit,
			       struct text *events)
{
	TRY_ALLOC(name);
	size_t start = events->length + 1;
	text_add(events, " %s%s", isalpha((unsigned char)*name) ? "" : "event_", name);
	TRY(text_check(events));
	for (char *at = events->data + start; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	fprintf(writer->report->out, "event: %s : ", events->data + start);
	put_visible(writer->report->out, name);
	fputs(" (", writer->report->out);
	put_visible(writer->report->out, unit);
	fputs(")\n", writer->report->out);
	return NULL;
}

static struct error *write_header(struct writer *writer)
{
	struct report *report = writer->report;
	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: ", report->out);
	struct text title DEINIT(text_deinit) = {0}, scope DEINIT(text_deinit) = {0};
	add_profile_title(report->profile, &title);
	put_visible(report->out, text_string(&title));
	scope_describe(report->profile, report->selection->options,
		       RUNS_OF_SAMPLES | (writer->graph.has_timings ? RUNS_OF_CALLS : 0), &scope);
	scope_describe_multiplexing(report->selection, false, &scope);
	remarks_for_each(line, &scope)
		fprintf(report->out, "\ndesc: Scope: %s", line);
	fprintf(report->out, "\ndesc: Call counts: %s\npositions: instr line\n",
		writer->graph.has_timings
			? "true for the functions that have probed_ns of their own, else samples"
			: "samples, as no calls were counted");
	struct text events DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < report->totals.count; i++) {
		const char *measure = weight_measure(column_event(report, i));
		const char *unit = measure                            ? measure
				   : column_nominal_period(report, i) ? "samples"
				   : column_is_time(report, i)        ? "nanoseconds"
								      : "events";
		TRY(add_event(writer, column_name(report, i), unit, &events));
	}
	if (writer->graph.has_timings || !report->totals.count)
		TRY(add_event(writer, "probed_ns", "wall time of probed calls", &events));
	fprintf(report->out, "events:%s\n", text_string(&events));
	return NULL;
}

static struct error *write_arc(struct writer *writer, const struct graph_arc *arc)
{
	const struct call_graph *graph = &writer->graph;
	const struct profile *profile = writer->report->profile;
	const struct graph_function *callee = graph_function_at(graph, arc->key.callee);
	const struct symbol *symbol = &profile->symbols.items[callee->key.symbol];
	const struct location_key *site = &graph_location_at(graph, arc->key.location)->key;
	TRY(write_name(writer, "cob", &writer->objects, object_of(profile, callee)));
	if (strcmp(file_of(profile, callee), writer->file) != 0)
		TRY(write_name(writer, "cfi", &writer->files, file_of(profile, callee)));
	TRY(write_name(writer, "cfn", &writer->functions, name_of(writer, callee)));
	/* With calls=0, callgrind_annotate would take the cost for the caller's own. */
	uint64_t calls = graph_arc_calls(graph, arc);
	fprintf(writer->report->out, "calls=%" PRIu64 " ", calls ? calls : 1);
	write_position(writer, callee, symbol->address, symbol->line);
	fputc('\n', writer->report->out);
	write_position(writer, graph_function_at(graph, site->function), site->address, site->line);
	write_costs(writer, CALL_COSTS, grouping_cells(&graph->arcs, arc), arc->probed_time);
	return NULL;
}

static struct error *switch_file(struct writer *writer, const char *tag, const char *file)
{
	bool is_same = !strcmp(writer->file, file);
	writer->file = file;
	return is_same ? NULL : write_name(writer, tag, &writer->files, file);
}

static struct error *begin_function(struct writer *writer, const struct graph_function *function)
{
	const struct profile *profile = writer->report->profile;
	fputc('\n', writer->report->out);
	writer->file = file_of(profile, function);
	TRY(write_name(writer, "ob", &writer->objects, object_of(profile, function)));
	TRY(write_name(writer, "fl", &writer->files, writer->file));
	return write_name(writer, "fn", &writer->functions, name_of(writer, function));
}

static int compare_locations(const void *left, const void *right, const void *context)
{
	(void)context;
	const struct location_key *a = left, *b = right;
	int order = COMPARE(a->function, b->function);
	order = order ? order : COMPARE(a->address, b->address);
	return order ? order : COMPARE((const char *)a, (const char *)b);
}

static int compare_arcs(const void *left, const void *right, const void *context)
{
	const struct graph_arc_key *a = left, *b = right;
	return compare_locations(graph_location_at(context, a->location),
				 graph_location_at(context, b->location), NULL);
}

static struct error *write_location(struct writer *writer, const struct graph_location *location)
{
	const struct call_graph *graph = &writer->graph;
	const struct graph_function *function = graph_function_at(graph, location->key.function);
	const char *own_file = file_of(writer->report->profile, function);
	const char *file = location->key.file ? location->key.file : own_file;
	TRY(switch_file(writer, strcmp(file, own_file) ? "fi" : "fe", file));
	write_position(writer, function, location->key.address, location->key.line);
	write_costs(writer, SELF_COSTS, grouping_cells(&graph->locations, location),
		    location->probed_time);
	return NULL;
}

struct error *export_callgrind(struct report *report)
{
	struct writer writer DEINIT(writer_deinit) = {.report = report,
						      .graph = CALL_GRAPH_OF(report->selection),
						      .objects = SET_OF(const char *),
						      .files = SET_OF(const char *),
						      .functions = SET_OF(const char *),
						      .namesakes = TABLE_OF(struct namesakes)};
	struct call_graph *graph = &writer.graph;
	TRY(call_graph_build(graph, true));
	TRY(call_graph_add_arcs(graph));
	TRY(grouping_sort(&graph->locations, compare_locations, NULL));
	TRY(grouping_sort(&graph->arcs, compare_arcs, graph));
	TRY(count_namesakes(&writer));
	TRY(vector_extend_to(&writer.roundings, report->totals.count * COST_SERIES));
	for (size_t i = 0; i < writer.roundings.count; i++)
		writer.roundings.items[i].unit = column_nominal_period(report, i / COST_SERIES);
	TRY(write_header(&writer));
	/* A flat profile does not say that its application called each function. */
	bool shows_apps = count_runs_with_stacks(report->profile) || graph->has_timings;
	const struct graph_function *current = NULL;
	uint64_t probed_time = 0;
	size_t next_arc = 0;
	vector_for_each(row, &graph->locations.order) {
		const struct graph_location *location = *row;
		const struct graph_function *function =
			graph_function_at(graph, location->key.function);
		bool is_shown = shows_apps || !function->key.app;
		if (is_shown && function != current)
			TRY(begin_function(&writer, current = function));
		if (is_shown)
			TRY(write_location(&writer, location));
		probed_time += location->probed_time;
		for (; next_arc < graph->arcs.order.count; next_arc++) {
			const struct graph_arc *arc = graph->arcs.order.items[next_arc];
			if (graph_location_at(graph, arc->key.location) != location)
				break;
			if (is_shown)
				TRY(write_arc(&writer, arc));
		}
	}
	fputs("\ntotals:", report->out);
	write_costs(&writer, TOTAL_COSTS, report->totals.items, probed_time);
	return NULL;
}
