#include "report/xml/xml_header.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/common/columns.h"
#include "report/common/labels.h"

/* Both are indexed in the order of their arrival. */
struct xml_event {
	row_id key;
	struct cell total;
	uint64_t unit;
};

struct xml_class {
	struct class_key {
		uint32_t event;
		int32_t cpu;
	} key;
};

void xml_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	put_xml(out, value, SIZE_MAX);
	fputc('"', out);
}

/* For an attribute that the schema wants to be an XML name. */
static void put_name(FILE *out, const char *name, const char *value, const char *punctuation)
{
	fprintf(out, " %s=\"%s", name, isalpha((unsigned char)*value) ? "" : "_");
	for (; *value; value++)
		fputc(isalnum((unsigned char)*value) || strchr(punctuation, *value) ? *value : '_',
		      out);
	fputc('"', out);
}

static struct error *put_list(FILE *out, const char *name, const char *const *items, size_t count)
{
	struct text list DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < count; i++)
		text_add_item(&list, ",", items[i]);
	TRY(text_check(&list));
	if (count)
		xml_attribute(out, name, text_string(&list));
	return NULL;
}

static void put_flag(FILE *out, const char *name, bool is_set)
{
	if (is_set)
		fprintf(out, " %s=\"true\"", name);
}

static struct error *write_options(FILE *out, const struct xml_request *request)
{
	const struct query *query = request->query;
	const string_list *excluded = &query->selected.excluded_symbols;
	const string_list *included = &query->selected.included_symbols;
	size_t words = 0;
	while (request->operands[words])
		words++;
	fputs("<options ", out);
	TRY(put_list(out, "session", (const char *const *)request->operands, words));
	put_flag(out, "debuginfo", query->shown.show_lines);
	put_flag(out, "details", query->shown.details);
	put_flag(out, "excludedependent", query->selected.own_code_only);
	TRY(put_list(out, "excludesymbols", excluded->items, excluded->count));
	TRY(put_list(out, "imagepath", &query->image_path, query->image_path != NULL));
	TRY(put_list(out, "includesymbols", included->items, included->count));
	TRY(put_list(out, "merge", &request->merge, request->merge != NULL));
	put_flag(out, "reversesort", query->shown.reverse);
	fputs("/>\n", out);
	return NULL;
}

static struct error *write_root(const struct report *report, const struct xml_request *request,
				int cpus)
{
	FILE *out = report->out;
	const struct run *run = &report->profile->runs.items[1];
	const char *architecture = *or_empty(run->architecture) ? run->architecture : "unknown";
	fputs("<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"", out);
	put_name(out, "cputype", strcmp(architecture, "x86_64") ? architecture : "x86-64", "-.");
	fputc('\n', out);
	put_name(out, "processor", or_empty(run->cpu_model), "-.");
	if (cpus > 1)
		fprintf(out, "\n separatedcpus=\"%d\"", cpus);
	fprintf(out, "\n mhz=\"%.2f\"\n",
		run->cpu_mhz > 0 && run->cpu_mhz < 1e9 ? run->cpu_mhz : 0);
	xml_attribute(out, "title", request->title.data);
	fputs(">\n", out);
	return write_options(out, request);
}

/* A count times setupcount is a weight. */
static void write_setup(const struct report *report, const struct table *events)
{
	fputs("<setup>\n", report->out);
	for (size_t i = 0; i < events->count; i++) {
		const struct xml_event *used = table_at(events, i);
		const struct event *event = &report->profile->events.items[used->key];
		uint64_t mean = used->total.count ? used->total.weight / used->total.count : 0;
		fprintf(report->out, "<eventsetup  id=\"%zu\"", i);
		put_name(report->out, "eventname", event_label(report->selection, used->key),
			 "-.:");
		fprintf(report->out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			event->unit_mask,
			used->unit ? used->unit
			: mean     ? mean
				   : event->period);
	}
	fputs("</setup>\n\n", report->out);
}

static uint64_t mask_of(const struct report *report, const struct table *events, size_t index)
{
	const struct xml_event *used = table_at(events, index);
	return report->profile->events.items[used->key].unit_mask;
}

/* False if counts need no class. */
static bool write_classes(const struct report *report, const struct table *events,
			  const struct table *classes, int cpus)
{
	bool has_masks = false;
	for (size_t i = 0; i < events->count; i++)
		has_masks |= mask_of(report, events, i) != 0;
	if (cpus <= 1 && events->count <= 1 && !has_masks)
		return false;
	fputs("<classes>\n", report->out);
	for (size_t i = 0; i < classes->count; i++) {
		const struct class_key *class = table_at(classes, i);
		fprintf(report->out, "<class  name=\"c%zu\"", i);
		if (cpus > 1 && class->cpu >= 0)
			fprintf(report->out, " cpu=\"%d\"", class->cpu);
		if (events->count > 1)
			fprintf(report->out, " event=\"%u\"", class->event);
		if (has_masks)
			fprintf(report->out, " mask=\"%" PRIu64 "\"",
				mask_of(report, events, class->event));
		fputs("/>\n", report->out);
	}
	fputs("</classes>\n", report->out);
	return true;
}

struct error *xml_write_header(const struct report *report, const struct xml_request *request,
			       int_list *column_classes, unit_list *units)
{
	struct table events DEINIT(table_deinit) = TABLE_OF(struct xml_event);
	struct table classes DEINIT(table_deinit) = TABLE_OF(struct xml_class);
	int cpus = 0;
	vector_for_each(column, &report->selection->columns) {
		bool is_new;
		struct xml_event *event = table_upsert(&events, &column->key.event, &is_new);
		TRY_ALLOC(event);
		if (is_new)
			event->unit = counting_unit(report->selection, column);
		TRY(vector_push(units, event->unit));
		cell_add(&event->total, column->total);
		const struct xml_class *class = table_upsert(
			&classes, &(struct class_key){table_index(&events, event), column->key.cpu},
			NULL);
		TRY_ALLOC(class);
		TRY(vector_push(column_classes, (int)table_index(&classes, class)));
		if (column->key.cpu >= cpus && column->key.cpu < INT_MAX)
			cpus = column->key.cpu + 1;
	}
	TRY(write_root(report, request, cpus));
	write_setup(report, &events);
	if (!write_classes(report, &events, &classes, cpus))
		column_classes->count = 0;
	return NULL;
}
