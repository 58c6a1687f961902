/* pprof's profile.proto, in gzip. Fields may come in any order, so it is written as it is made. */
#include <zlib.h>

#include "lib/base/build_id.h"
#include "lib/base/escape.h"
#include "lib/store/memory_labels.h"
#include "report/common/scope.h"
#include "report/export/call_graph.h"
#include "report/export/exporters.h"
#include "report/export/protobuf.h"
#include "report/load/label_sets.h"

/* The numbers of each message's fields. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_LINKER_NAME, FUNCTION_FILE, FUNCTION_LINE };
/* clang-format on */

enum {
	BLOCK_SIZE = 1 << 16,
	MAX_INLINED_CALLS = 256
};

/* pprof has a line's file in its function, so a function has an entry for each of its files. */
struct pprof_function {
	const char *name, *linker_name, *file;
	int64_t line;
};

struct writer {
	struct report *report;
	struct call_graph graph;
	struct table strings, functions, images;
	struct text profile, message, inner;
	z_stream gzip;
};

static void writer_deinit(struct writer *writer)
{
	call_graph_deinit(&writer->graph);
	table_deinit(&writer->strings);
	table_deinit(&writer->functions);
	table_deinit(&writer->images);
	text_deinit(&writer->profile);
	text_deinit(&writer->message);
	text_deinit(&writer->inner);
	deflateEnd(&writer->gzip);
}

static struct error *flush(struct writer *writer, int how)
{
	TRY(text_check(&writer->profile));
	writer->gzip.next_in = (Bytef *)writer->profile.data;
	writer->gzip.avail_in = (uInt)writer->profile.length;
	do {
		unsigned char block[BLOCK_SIZE];
		writer->gzip.next_out = block;
		writer->gzip.avail_out = sizeof(block);
		deflate(&writer->gzip, how);
		fwrite(block, 1, sizeof(block) - writer->gzip.avail_out, writer->report->out);
	} while (!writer->gzip.avail_out);
	writer->profile.length = 0;
	return NULL;
}

static struct error *end_message(struct writer *writer, unsigned field)
{
	protobuf_move(&writer->profile, field, &writer->message);
	return writer->profile.length < BLOCK_SIZE ? NULL : flush(writer, Z_NO_FLUSH);
}

/* Strings must be UTF-8, and pprof prints them as they are. */
static struct error *write_string(struct writer *writer, const char *text)
{
	char *visible CLEANUP(free) = visible_string(text);
	TRY_ALLOC(visible);
	protobuf_bytes(&writer->profile, PROFILE_STRING, visible, strlen(visible));
	return NULL;
}

static struct error *find_string(struct writer *writer, const char *text, uint64_t *index)
{
	bool is_new;
	TRY_ALLOC(text && (text = pool_intern(&writer->report->strings, text)));
	const void *entry = table_upsert(&writer->strings, &text, &is_new);
	TRY_ALLOC(entry);
	*index = table_index(&writer->strings, entry);
	return is_new ? write_string(writer, text) : NULL;
}

/* A NULL text means out of memory. */
static struct error *add_string(struct writer *writer, struct text *message, unsigned field,
				const char *text)
{
	uint64_t index;
	TRY(find_string(writer, text, &index));
	protobuf_number(message, field, index);
	return NULL;
}

static const char *unit_of(const struct report *report, size_t column)
{
	return column_is_time(report, column)                       ? "nanoseconds"
	       : event_weighs_latency(column_event(report, column)) ? "cycles"
								    : "count";
}

static struct error *write_type(struct writer *writer, unsigned field, const char *name,
				const char *unit)
{
	TRY(add_string(writer, &writer->message, TYPE_NAME, name));
	TRY(add_string(writer, &writer->message, TYPE_UNIT, unit));
	return end_message(writer, field);
}

static struct error *write_header(struct writer *writer)
{
	struct report *report = writer->report;
	uint64_t duration = 0;
	TRY(find_string(writer, "", &(uint64_t){0}));
	struct text scope DEINIT(text_deinit) = {0};
	scope_of_selection(report->selection, &scope);
	remarks_for_each(line, &scope)
		TRY(add_string(writer, &writer->profile, PROFILE_COMMENT, line));
	profile_for_each(run, &report->profile->runs)
		duration += run->duration;
	protobuf_number(&writer->profile, PROFILE_TIME, report->profile->runs.items[1].started);
	if (!selection_has_window(report->selection->options))
		protobuf_number(&writer->profile, PROFILE_DURATION, duration);
	for (size_t i = 0; i < report->totals.count; i++) {
		const char *name = column_name(report, i),
			   *samples = report->selection->options->self_time_event ? "calls"
										  : "samples";
		TRY_ALLOC(name);
		if (report->totals.count > 1)
			samples = pool_format(&report->strings, "%s_samples", name);
		TRY(write_type(writer, PROFILE_SAMPLE_TYPE, samples, "count"));
		TRY(write_type(writer, PROFILE_SAMPLE_TYPE, name, unit_of(report, i)));
		if (i)
			continue;
		TRY(write_type(writer, PROFILE_PERIOD_TYPE, name,
			       column_is_time(report, i) ? "nanoseconds" : "count"));
		protobuf_number(&writer->profile, PROFILE_PERIOD, column_event(report, i)->period);
		TRY(add_string(writer, &writer->profile, PROFILE_DEFAULT_TYPE, name));
	}
	return NULL;
}

static struct error *add_line(struct writer *writer, struct pprof_function function, int line)
{
	TRY_ALLOC(function.name);
	const void *entry = table_upsert(&writer->functions, &function, NULL);
	TRY_ALLOC(entry);
	protobuf_number(&writer->inner, LINE_FUNCTION, table_index(&writer->functions, entry) + 1);
	protobuf_number(&writer->inner, LINE_NUMBER, line > 0 ? (uint64_t)line : 0);
	protobuf_move(&writer->message, LOCATION_LINE, &writer->inner);
	return NULL;
}

/* The innermost inlined function first, and the symbol's own last. */
static struct error *add_lines(struct writer *writer, const struct graph_location *location,
			       const struct graph_function *function)
{
	const struct profile *profile = writer->report->profile;
	bool demangles = writer->report->options->demangling != DEMANGLE_NONE;
	const char *file = location->key.file;
	int line = location->key.line;
	row_id next = location->inlining;
	for (int depth = 0; next && depth < MAX_INLINED_CALLS; depth++) {
		const struct inlining *call = &profile->inlinings.items[next];
		const char *name = demangles && call->demangled ? call->demangled : call->name;
		TRY(add_line(writer, (struct pprof_function){name, call->name, file, 0}, line));
		file = profile->source_files.items[call->file].path;
		line = call->line;
		next = call->parent;
	}
	const struct symbol *symbol = &profile->symbols.items[function->key.symbol];
	bool starts_here = file && file == profile->source_files.items[symbol->file].path;
	return add_line(writer,
			(struct pprof_function){graph_function_label(writer->report, function),
						symbol->name, file, starts_here ? symbol->line : 0},
			line);
}

static struct error *write_locations(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->graph.locations.rows.count; i++) {
		const struct graph_location *location = graph_location_at(&writer->graph, i);
		const struct graph_function *function =
			graph_function_at(&writer->graph, location->key.function);
		row_id image = function->key.image;
		if (function->key.app)
			continue;
		TRY_ALLOC(table_upsert(&writer->images, &image, NULL));
		protobuf_number(&writer->message, LOCATION_ID, i + 1);
		protobuf_number(&writer->message, LOCATION_MAPPING, image);
		protobuf_number(&writer->message, LOCATION_ADDRESS,
				writer->report->profile->images.items[image].base +
					location->key.address);
		TRY(add_lines(writer, location, function));
		TRY(end_message(writer, PROFILE_LOCATION));
	}
	return NULL;
}

static struct error *write_functions(struct writer *writer)
{
	struct text *message = &writer->message;
	for (uint32_t i = 0; i < writer->functions.count; i++) {
		const struct pprof_function *function = table_at(&writer->functions, i);
		protobuf_number(message, FUNCTION_ID, i + 1);
		TRY(add_string(writer, message, FUNCTION_NAME, function->name));
		TRY(add_string(writer, message, FUNCTION_LINKER_NAME,
			       or_empty(function->linker_name)));
		TRY(add_string(writer, message, FUNCTION_FILE, or_empty(function->file)));
		protobuf_number(message, FUNCTION_LINE, (uint64_t)function->line);
		TRY(end_message(writer, PROFILE_FUNCTION));
	}
	return NULL;
}

/*
 * A mapping over the whole address space tells pprof that the addresses are as linked. One that
 * claims to have all its names keeps pprof from taking others from a file that may have changed.
 */
static struct error *write_mapping(struct writer *writer, row_id id)
{
	const struct image *image = &writer->report->profile->images.items[id];
	struct text *message = &writer->message;
	protobuf_number(message, MAPPING_ID, id);
	protobuf_number(message, MAPPING_LIMIT, UINT64_MAX);
	TRY(add_string(writer, message, MAPPING_FILE, image->path));
	if (image->build_id && !build_id_is_hash(image->build_id))
		TRY(add_string(writer, message, MAPPING_BUILD_ID, image->build_id));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		protobuf_number(message, field, true);
	return end_message(writer, PROFILE_MAPPING);
}

/* pprof calls the profile after its first mapping, so that is the busiest application's. */
static struct error *write_mappings(struct writer *writer)
{
	const struct call_graph *graph = &writer->graph;
	const struct profile *profile = writer->report->profile;
	const char *program = NULL;
	uint64_t most = 0;
	for (uint32_t node = 1; node < graph->tree.nodes.rows.count; node++) {
		uint32_t function = graph_location_of_node(graph, node)->key.function;
		row_id app = graph_function_at(graph, function)->key.app;
		if (app && call_total(&graph->tree, node)->weight >= most) {
			most = call_total(&graph->tree, node)->weight;
			program = profile->apps.items[app].path;
		}
	}
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < writer->images.count; i++) {
			row_id id = *(row_id *)table_at(&writer->images, i);
			if ((profile->images.items[id].path == program) == (pass == 0))
				TRY(write_mapping(writer, id));
		}
	}
	return NULL;
}

static struct error *add_label(struct writer *writer, const char *key, const char *value)
{
	TRY(add_string(writer, &writer->inner, LABEL_KEY, key));
	TRY(add_string(writer, &writer->inner, LABEL_TEXT, value));
	protobuf_move(&writer->message, SAMPLE_LABEL, &writer->inner);
	return NULL;
}

static struct error *write_sample(struct writer *writer, uint32_t leaf, row_id labels,
				  const struct cell *cells)
{
	const struct call_graph *graph = &writer->graph;
	uint32_t node = leaf;
	for (const struct call_node *row; (row = call_node_at(&graph->tree, node))->depth;
	     node = row->key.parent)
		protobuf_varint(&writer->inner, row->key.function + 1);
	protobuf_move(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	for (size_t i = 0; i < writer->report->totals.count; i++) {
		protobuf_varint(&writer->inner, cells[i].count);
		protobuf_varint(&writer->inner, cells[i].weight);
	}
	protobuf_move(&writer->message, SAMPLE_VALUES, &writer->inner);
	const struct graph_function *app =
		graph_function_at(graph, graph_location_of_node(graph, node)->key.function);
	TRY(add_label(writer, "app", graph_function_label(writer->report, app)));
	label_set_for_each(label, writer->report->profile, labels) {
		/* To pprof, a label with the empty string is no label. */
		if (label->value && *label->value)
			TRY(add_label(writer, label->key, label->value));
	}
	return end_message(writer, PROFILE_SAMPLE);
}

struct labelled_leaf {
	struct labelled_leaf_key {
		uint32_t node;
		row_id labels;
	} key;
};

static struct error *write_labelled_samples(struct writer *writer)
{
	const struct selection *selection = writer->report->selection;
	struct grouping samples DEINIT(grouping_deinit) =
		GROUPING_OF(struct labelled_leaf, selection);
	id_list leaves CLEANUP_VECTOR = {0};
	TRY(call_graph_find_leaves(&writer->graph, true, &leaves));
	for (size_t i = 0; i < leaves.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		struct labelled_leaf_key key = {leaves.items[i], group->key.labels};
		TRY_ALLOC(grouping_add(&samples, &key, group));
	}
	for (size_t i = 0; i < samples.rows.count; i++) {
		const struct labelled_leaf *leaf = table_at(&samples.rows, i);
		TRY(write_sample(writer, leaf->key.node, leaf->key.labels,
				 grouping_cells(&samples, leaf)));
	}
	return NULL;
}

static struct error *write_samples(struct writer *writer)
{
	if (writer->report->selection->options->needed & BY_LABELS)
		return write_labelled_samples(writer);
	for (uint32_t node = 1; node < writer->graph.tree.nodes.rows.count; node++) {
		const struct cell *cells = call_self(&writer->graph.tree, node);
		bool has_samples = false;
		for (size_t i = 0; i < writer->report->totals.count; i++)
			has_samples |= cells[i].count != 0;
		if (has_samples)
			TRY(write_sample(writer, node, 0, cells));
	}
	return NULL;
}

struct error *export_pprof(struct report *report)
{
	struct writer writer DEINIT(writer_deinit) = {.report = report,
						      .graph = CALL_GRAPH_OF(report->selection),
						      .strings = SET_OF(const char *),
						      .functions = SET_OF(struct pprof_function),
						      .images = SET_OF(row_id)};
	TRY_ALLOC(deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8,
			       Z_DEFAULT_STRATEGY) == Z_OK);
	TRY(call_graph_build(&writer.graph, true));
	TRY(write_header(&writer));
	TRY(write_locations(&writer));
	TRY(write_functions(&writer));
	TRY(write_mappings(&writer));
	TRY(write_samples(&writer));
	return flush(&writer, Z_FINISH);
}
