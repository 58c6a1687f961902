/* speedscope's own JSON: a list of functions, and a "sampled" profile for each event. */
#include <inttypes.h>

#include "config.h"
#include "lib/base/escape.h"
#include "report/aggregate/tracks.h"
#include "report/common/latency.h"
#include "report/common/scope.h"
#include "report/export/call_graph.h"
#include "report/export/exporters.h"
#include "report/load/targets.h"

/* speedscope takes entries for one function only if they are the same entry. */
static struct error *write_functions(struct report *report, const struct call_graph *graph)
{
	const struct profile *profile = report->profile;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const struct graph_function *function = graph_function_at(graph, i);
		const struct symbol *symbol = &profile->symbols.items[function->key.symbol];
		const char *name = graph_function_label(report, function);
		const char *file = symbol->file ? profile->source_files.items[symbol->file].path
						: profile->images.items[function->key.image].path;
		TRY_ALLOC(name);
		fputs(i ? ",\n{\"name\":" : "\n{\"name\":", report->out);
		put_json(report->out, name);
		if (file) {
			fputs(",\"file\":", report->out);
			put_json(report->out, file);
		}
		if (symbol->file)
			fprintf(report->out, ",\"line\":%d", symbol->line);
		fputc('}', report->out);
	}
	return NULL;
}

static struct cumulative_rounding rounding_of(const struct report *report, size_t column)
{
	return (struct cumulative_rounding){
		.unit = column_is_time(report, column) ? 0 : column_nominal_period(report, column)};
}

static struct error *write_stacks(struct report *report, const struct call_graph *graph,
				  size_t column)
{
	struct text path DEINIT(text_deinit) = {0}; /* with a comma after each number */
	struct text weights DEINIT(text_deinit) = {0};
	struct cumulative_rounding rounding = rounding_of(report, column);
	fputs(",\"samples\":[", report->out);
	for (struct call_walk walk = {0}; call_tree_step(&graph->tree, &walk);) {
		uint32_t function = graph_location_of_node(graph, walk.node)->key.function;
		if (walk.leaving) {
			path.length -= (size_t)snprintf(NULL, 0, "%" PRIu32 ",", function);
			continue;
		}
		text_add(&path, "%" PRIu32 ",", function);
		TRY(text_check(&path));
		uint64_t weight =
			round_next(&rounding, call_self(&graph->tree, walk.node)[column].weight);
		if (!weight)
			continue;
		fputs(weights.length ? ",\n[" : "\n[", report->out);
		fwrite(path.data, 1, path.length - 1, report->out);
		fputc(']', report->out);
		text_add(&weights, "%s%" PRIu64, weights.length ? "," : "", weight);
	}
	fprintf(report->out, "],\n\"weights\":[%s]", text_string(&weights));
	return text_check(&weights);
}

static struct error *write_path(FILE *out, const struct call_graph *graph, uint32_t node,
				id_list *path)
{
	for (path->count = 0; node; node = call_node_at(&graph->tree, node)->key.parent)
		TRY(vector_push(path, graph_location_of_node(graph, node)->key.function));
	for (size_t i = path->count; i--;)
		fprintf(out, "%c%" PRIu32, i + 1 == path->count ? '[' : ',', path->items[i]);
	fputc(']', out);
	return NULL;
}

/* One thread after another, as the Time Order view has a single track. Repeats are joined. */
static struct error *write_in_order(struct report *report, struct call_graph *graph, size_t column)
{
	const struct selection *selection = report->selection;
	id_list leaves CLEANUP_VECTOR = {0}, path CLEANUP_VECTOR = {0};
	struct tracks tracks DEINIT(tracks_deinit) = {0};
	TRY(call_graph_find_leaves(graph, false, &leaves));
	TRY(tracks_make(selection, &tracks));
	VECTOR(uint64_t) weights CLEANUP_VECTOR = {0};
	struct cumulative_rounding rounding = rounding_of(report, column);
	uint32_t last = 0;
	fputs(",\"samples\":[", report->out);
	vector_for_each(each, &tracks.moments) {
		const struct sample_group *group = table_at(&selection->groups, (*each)->group);
		uint64_t weight =
			group->key.column == column ? round_next(&rounding, (*each)->weight) : 0;
		if (!weight)
			continue;
		if (!weights.count || leaves.items[(*each)->group] != last) {
			last = leaves.items[(*each)->group];
			fputs(weights.count ? ",\n" : "\n", report->out);
			TRY(write_path(report->out, graph, last, &path));
			TRY(vector_push(&weights, 0));
		}
		weights.items[weights.count - 1] += weight;
	}
	fputs("],\n\"weights\":[", report->out);
	for (size_t i = 0; i < weights.count; i++)
		fprintf(report->out, "%s%" PRIu64, i ? "," : "", weights.items[i]);
	fputc(']', report->out);
	return NULL;
}

static struct error *write_profile(struct report *report, struct call_graph *graph, size_t column)
{
	bool is_time = column_is_time(report, column);
	struct cumulative_rounding total = rounding_of(report, column);
	const char *name = column_name(report, column);
	const char *measure = weight_measure(column_event(report, column));
	if (name && !is_time)
		name = pool_format(&report->strings, "%s (%s)", name,
				   measure      ? measure
				   : total.unit ? "samples"
						: "events");
	TRY_ALLOC(name);
	fprintf(report->out, "%s\n{\"type\":\"sampled\",\"name\":", column ? "," : "");
	put_json(report->out, name);
	fprintf(report->out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64,
		is_time ? "nanoseconds" : "none",
		round_next(&total, report->totals.items[column].weight));
	TRY(report->selection->moments.count ? write_in_order(report, graph, column)
					     : write_stacks(report, graph, column));
	fputc('}', report->out);
	return NULL;
}

struct error *export_speedscope(struct report *report)
{
	struct call_graph graph DEINIT(call_graph_deinit) = CALL_GRAPH_OF(report->selection);
	TRY(call_graph_build(&graph, false));
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"" PACKAGE_STRING "\",\"name\":",
	      report->out);
	struct text title DEINIT(text_deinit) = {0}, scope DEINIT(text_deinit) = {0};
	add_profile_title(report->profile, &title);
	scope_of_selection(report->selection, &scope);
	remarks_for_each(line, &scope)
		text_add_item(&title, ". ", line);
	TRY(text_check(&title));
	put_json(report->out, text_string(&title));
	fputs(",\n\"shared\":{\"frames\":[", report->out);
	TRY(write_functions(report, &graph));
	fputs("]},\n\"profiles\":[", report->out);
	for (size_t column = 0; column < report->totals.count; column++)
		TRY(write_profile(report, &graph, column));
	fputs("]}\n", report->out);
	return NULL;
}
