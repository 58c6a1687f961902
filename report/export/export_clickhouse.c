/* Rows for a fleet's ClickHouse cluster, and the tables that take them. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/store/combine/combine.h"
#include "report/common/labels.h"
#include "report/export/exporters.h"

/*
 * Rows with equal keys replace each other, so the key has every column that tells two rows of one
 * run apart, and a host's rows all go to one shard. Within an hour like stacks lie together, which
 * compresses them. ClickHouse 18 has no LowCardinality without a setting, no codecs and no TTL.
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
	"    weight UInt64\n"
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
};

/* A stack by its names alone. Its id is its index plus 1. */
struct name_path {
	const char *name;
	uint64_t parent;
};

struct exporter {
	struct report *report;
	struct table rows, paths, visible;
	VECTOR(uint32_t) path_of_stack;
	string_list event_names; /* by column */
};

struct visible_text {
	const char *key, *shown;
};

static void exporter_deinit(struct exporter *exporter)
{
	table_deinit(&exporter->rows);
	table_deinit(&exporter->paths);
	table_deinit(&exporter->visible);
	vector_free(&exporter->path_of_stack);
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

static struct error *name_stacks(struct exporter *exporter)
{
	const struct profile *profile = exporter->report->profile;
	TRY(vector_push(&exporter->path_of_stack, 0));
	profile_for_each(stack, &profile->stacks) {
		const struct frame *frame = &profile->frames.items[stack->frame];
		struct name_path key = {shown(exporter, symbol_label(exporter->report, frame->image,
								     frame->symbol)),
					exporter->path_of_stack.items[stack->parent]};
		TRY_ALLOC(key.name);
		const struct name_path *path = table_upsert(&exporter->paths, &key, NULL);
		TRY_ALLOC(path);
		TRY(vector_push(&exporter->path_of_stack, table_index(&exporter->paths, path) + 1));
	}
	return NULL;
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
			  image_label(report, image), module_label(profile, group)},
		.minute = slice_to_clock(&profile->runs.items[task->run], group->key.slice) / 60,
		.run = task->run,
		.path = exporter->path_of_stack.items[group->key.stack]};
	for (size_t i = 0; i < TEXT_COLUMNS; i++)
		TRY_ALLOC(key.texts[i] = shown(exporter, key.texts[i]));
	struct fleet_row *row = table_upsert(&exporter->rows, &key, NULL);
	TRY_ALLOC(row);
	cell_add(&row->cell, group->cell);
	return NULL;
}

/* From the root to the leaf. */
static struct error *write_stack(const struct exporter *exporter, uint64_t id, string_list *names)
{
	FILE *out = exporter->report->out;
	for (const struct name_path *path; id; id = path->parent) {
		path = table_at(&exporter->paths, id - 1);
		TRY(vector_push(names, path->name));
	}
	while (names->count) {
		put_json(out, names->items[--names->count]);
		fputs(names->count ? "," : "", out);
	}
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
		fputs(",\"stack\":[", out);
		TRY(write_stack(exporter, row->key.path, &names));
		fprintf(out, "],\"samples\":%" PRIu64 ",\"weight\":%" PRIu64 "}\n", row->cell.count,
			row->cell.weight);
	}
	return NULL;
}

struct error *export_clickhouse(struct report *report)
{
	struct exporter exporter DEINIT(exporter_deinit) = {.report = report,
							    .rows = TABLE_OF(struct fleet_row),
							    .paths = SET_OF(struct name_path),
							    .visible =
								    TABLE_OF(struct visible_text)};
	vector_for_each(column, &report->selection->columns) {
		const struct event *event = &report->profile->events.items[column->key.event];
		TRY(vector_push(&exporter.event_names, name_event(report, event)));
	}
	TRY(name_stacks(&exporter));
	selection_for_each(group, report->selection)
		TRY(add_group(&exporter, group));
	return write_rows(&exporter);
}
