#include "report/export/flame.h"

#include "report/common/labels.h"
#include "report/common/quality_warnings.h"

const char *const flame_kind_names[] = {"user", "kernel", "module", "idle", "recorder", "other"};

/* Labels take time to make, and many stacks share each. */
struct known_code {
	struct code_key {
		uint32_t role;
		row_id owner, symbol; /* an application, or else an image */
		uint32_t mode;
	} key;
	uint32_t function;
};

struct symbolizer {
	struct flame *flame;
	struct report *report;
	struct table known;
};

static void symbolizer_deinit(struct symbolizer *symbolizer)
{
	table_deinit(&symbolizer->known);
}

struct flame flame_of(bool is_flat)
{
	return (struct flame){
		.locations = TABLE_OF(struct flame_location),
		.functions = TABLE_OF(struct flame_frame),
		.tree = {.nodes = {.rows = TABLE_OF(struct call_node), .columns = 1}},
		.is_flat = is_flat,
	};
}

void flame_deinit(struct flame *flame)
{
	pool_deinit(&flame->strings);
	table_deinit(&flame->locations);
	table_deinit(&flame->functions);
	call_tree_deinit(&flame->tree);
}

bool flame_is_flat(const struct selection *selection)
{
	return !selection->options->self_time_event && !count_runs_with_stacks(selection->profile);
}

enum flame_unit flame_unit_of(const struct selection *selection, size_t column)
{
	const struct report_column *row = &selection->columns.items[column];
	if (selection->options->self_time_event)
		return UNIT_SELF_TIME;
	if (row->has_off_cpu)
		return UNIT_WALL;
	return selection->profile->events.items[row->key.event].is_clock ? UNIT_CLOCK : UNIT_EVENTS;
}

static struct flame_location_key location_of(const struct flame_label *label)
{
	if (label->role == ROLE_APP)
		return (struct flame_location_key){"application", FLAME_OTHER};
	bool is_known = label->image->kind != IMAGE_UNKNOWN;
	if (label->mode == MODE_USER)
		return (struct flame_location_key){label->image_label,
						   is_known ? FLAME_USER : FLAME_OTHER};
	const char *name = image_module_label(label->image, label->mode);
	if (label->mode == MODE_IDLE)
		return (struct flame_location_key){name, FLAME_IDLE};
	if (label->mode == MODE_RECORDER)
		return (struct flame_location_key){name, FLAME_RECORDER};
	if (label->mode != MODE_KERNEL)
		return (struct flame_location_key){name, FLAME_OTHER};
	bool is_core = label->image->kind == IMAGE_KERNEL || !is_known;
	return (struct flame_location_key){name, is_core ? FLAME_KERNEL : FLAME_MODULE};
}

struct error *flame_find(struct flame *flame, struct flame_label label, uint32_t *function)
{
	struct flame_location_key location = location_of(&label);
	TRY_ALLOC(location.name = visible_copy(&flame->strings, location.name));
	const void *row = table_upsert(&flame->locations, &location, NULL);
	TRY_ALLOC(row);
	struct flame_frame_key key = {
		label.role == ROLE_IMAGE ? location.name
					 : visible_copy(&flame->strings, label.name),
		table_index(&flame->locations, row), label.role, label.symbol};
	TRY_ALLOC(key.name && (row = table_upsert(&flame->functions, &key, NULL)));
	*function = table_index(&flame->functions, row);
	return NULL;
}

static struct flame_label label_of(struct report *report, struct code_key code)
{
	if (code.role == ROLE_APP)
		return (struct flame_label){ROLE_APP, .name = app_label(report, code.owner)};
	return (struct flame_label){code.role,
				    symbol_label(report, code.owner, code.symbol),
				    image_label(report, code.owner),
				    &report->profile->images.items[code.owner],
				    code.mode,
				    code.symbol};
}

static struct error *find_level(struct symbolizer *symbolizer, enum flame_role role, row_id app,
				const struct frame *frame, uint32_t *function)
{
	const struct profile *profile = symbolizer->report->profile;
	struct code_key code = {.role = role, .owner = app};
	if (role != ROLE_APP)
		code = (struct code_key){role, frame->image,
					 role == ROLE_FUNCTION ? frame->symbol : 0,
					 sample_mode(&profile->apps.items[app],
						     &profile->images.items[frame->image], frame)};
	bool is_new;
	struct known_code *known = table_upsert(&symbolizer->known, &code, &is_new);
	TRY_ALLOC(known);
	if (is_new)
		TRY(flame_find(symbolizer->flame, label_of(symbolizer->report, code),
			       &known->function));
	*function = known->function;
	return NULL;
}

static struct error *find_function(void *context, row_id app, const struct frame *frame,
				   uint32_t *function)
{
	return find_level(context, frame ? ROLE_FUNCTION : ROLE_APP, app, frame, function);
}

struct error *flame_add(struct flame *flame, struct report *report, id_list *ends)
{
	struct symbolizer symbolizer DEINIT(symbolizer_deinit) = {flame, report,
								  TABLE_OF(struct known_code)};
	if (!flame->is_flat)
		return call_tree_add_stacks(&flame->tree, report->selection, true, find_function,
					    &symbolizer, ends);
	selection_for_each(group, report->selection) {
		uint32_t node = 0, function;
		for (enum flame_role role = ROLE_APP; role <= ROLE_FUNCTION; role++) {
			TRY(find_level(&symbolizer, role, group->key.app,
				       group_frame(report->profile, group), &function));
			TRY(call_tree_add(&flame->tree, node, function, &node));
		}
		TRY(vector_push(ends, node));
	}
	return NULL;
}

static int compare_names(const void *left, const void *right, const void *context)
{
	const struct flame *flame = context;
	const struct call_key *a = left, *b = right;
	const struct flame_frame_key *first = table_at(&flame->functions, a->function);
	const struct flame_frame_key *second = table_at(&flame->functions, b->function);
	int order = strcmp(first->name, second->name);
	return order ? order : COMPARE(a->function, b->function);
}

struct error *flame_link(struct flame *flame)
{
	return call_tree_link(&flame->tree, compare_names, flame);
}
