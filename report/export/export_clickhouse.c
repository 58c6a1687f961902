/* Rows for a fleet's ClickHouse cluster, and the tables that take them. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/store/combine/combine.h"
#include "report/common/labels.h"
#include "report/export/exporters.h"
#include "report/load/label_sets.h"

/*
 * Rows with equal keys replace each other, so the key has every column that tells two rows of one
 * run apart, and a host's rows all go to one shard. Within an hour like stacks lie together, which
 * compresses them. ClickHouse 18 has no LowCardinality without a setting, no codecs and no TTL.
 *
 * Labels divide a row from within, and are not in the key. So a row is the same to a query that
 * ignores them, and a later load replaces them all, though a wait may have gained a waker since.
 */
const char clickhouse_schema[] =
	"-- Run this on every server. The cluster is called oplite in <remote_servers>.\n"
	"CREATE DATABASE IF NOT EXISTS oplite;\n"
	"\n"
	"CREATE TABLE IF NOT EXISTS oplite.samples_local (\n"
	"    host String,\n"
	"    time DateTime,\n"
	"    run UInt64,\n"
	"    kernel String,\n"
	"    event String,\n"
	"    app String,\n"
	"    cgroup String,\n"
	"    build_id String,\n"
	"    image String,\n"
	"    module String,\n"
	"    stack Array(String),\n"
	"    samples UInt64,\n"
	"    weight UInt64,\n"
	"    label_sets Nested(keys Array(String), values Array(String), samples UInt64, weight UInt64)\n"
	") ENGINE = ReplacingMergeTree(weight)\n"
	"PARTITION BY toYYYYMMDD(time)\n"
	"ORDER BY (toStartOfHour(time), host, event, app, cgroup, stack, module, image, build_id, time, run);\n"
	"\n"
	"CREATE TABLE IF NOT EXISTS oplite.samples AS oplite.samples_local\n"
	"ENGINE = Distributed(oplite, oplite, samples_local, cityHash64(host));\n";

enum text_column {
	TEXT_EVENT,
	TEXT_APP,
	TEXT_CGROUP,
	TEXT_BUILD_ID,
	TEXT_IMAGE,
	TEXT_MODULE,
	TEXT_COLUMNS
};
static const char *const text_titles[TEXT_COLUMNS] = {"event",    "app",   "cgroup",
						      "build_id", "image", "module"};

/* Texts are interned as they will be written, or two rows could have one key in ClickHouse. */
struct fleet_row {
	struct fleet_key {
		const char *texts[TEXT_COLUMNS];
		uint64_t minute;
		row_id run;
		uint32_t path;
	} key;
	struct cell cell;
	uint32_t last_set; /* an id in `sets` */
	bool has_labels;
};

/* A stack by its names alone, or any other list of texts. Its id is its index plus 1. */
struct name_path {
	const char *name;
	uint64_t parent;
};

/* Two name paths of one length, in the order of the keys. */
struct label_lists {
	uint32_t keys, values;
};

/* The part of a row that has one set of labels, or none. Its id is its index plus 1. */
struct fleet_set {
	struct fleet_set_key {
		uint32_t row;
		struct label_lists labels;
	} key;
	uint32_t previous; /* of the same row */
	struct cell cell;
};

enum set_column {
	SET_KEYS,
	SET_VALUES,
	SET_SAMPLES,
	SET_WEIGHT,
	SET_COLUMNS
};
static const char *const set_titles[SET_COLUMNS] = {"keys", "values", "samples", "weight"};

struct exporter {
	struct report *report;
	struct table rows, sets, paths, visible;
	VECTOR(uint32_t) path_of_stack;
	VECTOR(struct label_lists) lists_of_labels; /* each is made when it is first needed */
	string_list event_names;                    /* by column */
};

struct visible_text {
	const char *key, *shown;
};

static void exporter_deinit(struct exporter *exporter)
{
	table_deinit(&exporter->rows);
	table_deinit(&exporter->sets);
	table_deinit(&exporter->paths);
	table_deinit(&exporter->visible);
	vector_free(&exporter->path_of_stack);
	vector_free(&exporter->lists_of_labels);
	vector_free(&exporter->event_names);
}

/* NULL if out of memory, as `text` may be. */
static const char *shown(struct exporter *exporter, const char *text)
{
	struct visible_text *known = text ? table_upsert(&exporter->visible, &text, NULL) : NULL;
	struct pool *strings = &exporter->report->strings;
	if (known && !known->shown && (text = visible_copy(strings, text)))
		known->shown = pool_intern(strings, text);
	return known ? known->shown : NULL;
}

static struct error *extend_path(struct exporter *exporter, uint32_t *id, const char *name)
{
	struct name_path key = {shown(exporter, name), *id};
	TRY_ALLOC(key.name);
	const struct name_path *path = table_upsert(&exporter->paths, &key, NULL);
	TRY_ALLOC(path);
	*id = table_index(&exporter->paths, path) + 1;
	return NULL;
}

static struct error *name_stacks(struct exporter *exporter)
{
	const struct profile *profile = exporter->report->profile;
	TRY(vector_push(&exporter->path_of_stack, 0));
	profile_for_each(stack, &profile->stacks) {
		const struct frame *frame = &profile->frames.items[stack->frame];
		uint32_t path = exporter->path_of_stack.items[stack->parent];
		TRY(extend_path(exporter, &path,
				symbol_label(exporter->report, frame->image, frame->symbol)));
		TRY(vector_push(&exporter->path_of_stack, path));
	}
	return NULL;
}

static int compare_keys(const void *left, const void *right)
{
	return strcmp(((const struct label *)left)->key, ((const struct label *)right)->key);
}

static struct error *list_labels(struct exporter *exporter, row_id set, struct label_lists *lists)
{
	VECTOR(struct label) labels CLEANUP_VECTOR = {0};
	label_set_for_each(label, exporter->report->profile, set)
		TRY(vector_push(&labels, *label));
	vector_sort(&labels, compare_keys);
	vector_for_each(label, &labels) {
		TRY(extend_path(exporter, &lists->keys, label->key));
		TRY(extend_path(exporter, &lists->values, or_empty(label->value)));
	}
	return NULL;
}

static struct error *add_to_set(struct exporter *exporter, struct fleet_row *row,
				const struct sample_group *group)
{
	struct label_lists *lists = &exporter->lists_of_labels.items[group->key.labels];
	if (group->key.labels && !lists->keys)
		TRY(list_labels(exporter, group->key.labels, lists));
	struct fleet_set_key key = {table_index(&exporter->rows, row), *lists};
	bool is_new;
	struct fleet_set *set = table_upsert(&exporter->sets, &key, &is_new);
	TRY_ALLOC(set);
	if (is_new) {
		set->previous = row->last_set;
		row->last_set = table_index(&exporter->sets, set) + 1;
	}
	row->has_labels |= lists->keys != 0;
	cell_add(&set->cell, group->cell);
	return NULL;
}

/* Never [recorder]: queries find kernel code by excluding the other values that are not. */
static const char *name_module(const struct profile *profile, const struct sample_group *group)
{
	const struct image *image = &profile->images.items[group_frame(profile, group)->image];
	enum cpu_mode mode = group_mode(profile, group);
	return image_module_label(image, mode == MODE_RECORDER ? image->mode : mode);
}

/* Not event_label, which depends on the other files that were read. */
static const char *name_event(struct report *report, const struct event *event)
{
	profile_for_each_of_run(twin, &report->profile->events, event->run) {
		if (twin != event && twin->name == event->name)
			return event->requested;
	}
	return event->mask_name
		       ? pool_format(&report->strings, "%s:%s", event->name, event->mask_name)
		       : event->name;
}

static struct error *add_group(struct exporter *exporter, const struct sample_group *group)
{
	const struct report *report = exporter->report;
	const struct profile *profile = report->profile;
	const struct task *task = &profile->tasks.items[group->key.task];
	row_id image = group_frame(profile, group)->image;
	struct fleet_key key = {
		.texts = {exporter->event_names.items[group->key.column],
			  app_label(report, group->key.app), or_empty(task->cgroup),
			  or_empty(profile->images.items[image].build_id),
			  image_label(report, image), name_module(profile, group)},
		.minute = slice_to_clock(&profile->runs.items[task->run], group->key.slice) / 60,
		.run = task->run,
		.path = exporter->path_of_stack.items[group->key.stack]};
	for (size_t i = 0; i < TEXT_COLUMNS; i++)
		TRY_ALLOC(key.texts[i] = shown(exporter, key.texts[i]));
	struct fleet_row *row = table_upsert(&exporter->rows, &key, NULL);
	TRY_ALLOC(row);
	cell_add(&row->cell, group->cell);
	return profile->labels.count > 1 ? add_to_set(exporter, row, group) : NULL;
}

/* From the root to the leaf. */
static struct error *write_path(const struct exporter *exporter, uint64_t id, string_list *names)
{
	FILE *out = exporter->report->out;
	for (const struct name_path *path; id; id = path->parent) {
		path = table_at(&exporter->paths, id - 1);
		TRY(vector_push(names, path->name));
	}
	fputc('[', out);
	while (names->count) {
		put_json(out, names->items[--names->count]);
		fputs(names->count ? "," : "", out);
	}
	fputc(']', out);
	return NULL;
}

/* A Nested column is an array for each of its members. */
static struct error *write_sets(const struct exporter *exporter, const struct fleet_row *row,
				enum set_column column, string_list *names)
{
	FILE *out = exporter->report->out;
	fprintf(out, ",\"label_sets.%s\":[", set_titles[column]);
	for (uint32_t id = row->last_set; id;) {
		const struct fleet_set *set = table_at(&exporter->sets, id - 1);
		struct label_lists labels = set->key.labels;
		if (column == SET_KEYS || column == SET_VALUES)
			TRY(write_path(exporter, column == SET_KEYS ? labels.keys : labels.values,
				       names));
		else
			fprintf(out, "%" PRIu64,
				column == SET_SAMPLES ? set->cell.count : set->cell.weight);
		id = set->previous;
		fputs(id ? "," : "", out);
	}
	fputc(']', out);
	return NULL;
}

static struct error *write_rows(const struct exporter *exporter)
{
	FILE *out = exporter->report->out;
	string_list names CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < exporter->rows.count && !ferror(out); i++) {
		const struct fleet_row *row = table_at(&exporter->rows, i);
		const struct run *run = &exporter->report->profile->runs.items[row->key.run];
		fputs("{\"host\":", out);
		put_json(out, run->host);
		fprintf(out, ",\"time\":%" PRIu64 ",\"run\":%" PRIu64 ",\"kernel\":",
			row->key.minute * 60, run->started);
		put_json(out, run->kernel_release);
		for (size_t column = 0; column < TEXT_COLUMNS; column++) {
			fprintf(out, ",\"%s\":", text_titles[column]);
			put_json(out, row->key.texts[column]);
		}
		fputs(",\"stack\":", out);
		TRY(write_path(exporter, row->key.path, &names));
		fprintf(out, ",\"samples\":%" PRIu64 ",\"weight\":%" PRIu64, row->cell.count,
			row->cell.weight);
		for (enum set_column column = 0; row->has_labels && column < SET_COLUMNS; column++)
			TRY(write_sets(exporter, row, column, &names));
		fputs("}\n", out);
	}
	return NULL;
}

struct error *export_clickhouse(struct report *report)
{
	struct exporter exporter DEINIT(exporter_deinit) = {.report = report,
							    .rows = TABLE_OF(struct fleet_row),
							    .sets = TABLE_OF(struct fleet_set),
							    .paths = SET_OF(struct name_path),
							    .visible =
								    TABLE_OF(struct visible_text)};
	vector_for_each(column, &report->selection->columns) {
		const struct event *event = &report->profile->events.items[column->key.event];
		TRY(vector_push(&exporter.event_names, name_event(report, event)));
	}
	TRY(name_stacks(&exporter));
	TRY(vector_extend_to(&exporter.lists_of_labels, report->profile->labels.count));
	selection_for_each(group, report->selection)
		TRY(add_group(&exporter, group));
	return write_rows(&exporter);
}
