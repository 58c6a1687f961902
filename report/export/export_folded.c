/* Folded stacks, as flame graph tools read them: "app;root;...;leaf count". */
#include <inttypes.h>

#include "report/aggregate/call_tree.h"
#include "report/common/labels.h"
#include "report/export/exporters.h"

/* A function here is a name, whichever images have it, as a line says no more. */
struct folded_name {
	const char *key; /* made safe, and interned */
	size_t length;
};

struct named_location {
	struct symbol_key key; /* an application, or else an image and a symbol */
	uint32_t name;
};

struct folder {
	struct report *report;
	struct table names, locations;
	struct call_tree tree;
};

static void folder_deinit(struct folder *folder)
{
	table_deinit(&folder->names);
	table_deinit(&folder->locations);
	call_tree_deinit(&folder->tree);
}

/* NULL if out of memory. */
static const char *make_safe(struct pool *strings, const char *label)
{
	const char *visible = visible_copy(strings, label);
	char *text CLEANUP(free) = visible ? strdup(visible) : NULL;
	if (!text)
		return NULL;
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return pool_intern(strings, text);
}

static struct error *find_name(void *context, row_id app, const struct frame *frame,
			       uint32_t *function)
{
	struct folder *folder = context;
	struct symbol_key key = frame ? (struct symbol_key){0, frame->image, frame->symbol}
				      : (struct symbol_key){app, 0, 0};
	bool is_new;
	struct named_location *location = table_upsert(&folder->locations, &key, &is_new);
	TRY_ALLOC(location);
	if (is_new) {
		const char *label = frame ? symbol_label(folder->report, key.image, key.symbol)
					  : app_label(folder->report, app);
		TRY_ALLOC(label && (label = make_safe(&folder->report->strings, label)));
		struct folded_name *name = table_upsert(&folder->names, &label, NULL);
		TRY_ALLOC(name);
		name->length = strlen(label);
		location->name = table_index(&folder->names, name);
	}
	*function = location->name;
	return NULL;
}

static const struct folded_name *name_of(const struct folder *folder, const struct call_node *node)
{
	return table_at(&folder->names, node->key.function);
}

static int compare_names(const void *left, const void *right, const void *context)
{
	return strcmp(name_of(context, left)->key, name_of(context, right)->key);
}

static uint64_t measure(const struct report *report, struct cumulative_rounding *rounding,
			struct cell cell)
{
	return column_has_off_cpu(report, 0) ? (cell.weight + 500) / 1000
					     : round_next(rounding, cell.weight);
}

struct error *export_folded(struct report *report)
{
	struct folder folder DEINIT(folder_deinit) = {
		.report = report,
		.names = TABLE_OF(struct folded_name),
		.locations = TABLE_OF(struct named_location),
		.tree = CALL_TREE_OF(report->selection),
	};
	TRY(call_tree_build(&folder.tree, report->selection, true, find_name, &folder));
	TRY(call_tree_link(&folder.tree, compare_names, &folder));
	/* A subtree's lines are consecutive, so its sum is right to within one too. */
	struct cumulative_rounding rounding = {
		.unit = report->totals.count ? column_nominal_period(report, 0) : 0};
	struct text path DEINIT(text_deinit) = {0}; /* with a semicolon after each name */
	for (struct call_walk walk = {0}; call_tree_step(&folder.tree, &walk);) {
		const struct folded_name *name =
			name_of(&folder, call_node_at(&folder.tree, walk.node));
		if (walk.leaving) {
			path.length -= name->length + 1;
			continue;
		}
		text_add_bytes(&path, name->key, name->length);
		text_add_bytes(&path, ";", 1);
		TRY(text_check(&path));
		uint64_t number = measure(report, &rounding, *call_self(&folder.tree, walk.node));
		if (!number)
			continue;
		fwrite(path.data, 1, path.length - 1, report->out);
		fprintf(report->out, " %" PRIu64 "\n", number);
	}
	return NULL;
}
