/* A flame graph as a picture. It has no script, so it shows wherever an image does. */
#include <math.h>

#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/common/latency.h"
#include "report/common/scope.h"
#include "report/export/exporters.h"
#include "report/export/flame_diff.h"
#include "report/load/targets.h"

/* In pixels. */
#define NARROWEST_FRAME 0.25
#define CHARACTER_WIDTH 6.7
enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEADING_HEIGHT = 56,
	ROW_HEIGHT = 17
};

enum {
	MAX_ROWS = 1000,
	MAX_HEADING_CHARACTERS = 130,
	MAX_REMARK_CHARACTERS = 175
};

struct colour {
	double red, green, blue;
};

static const struct colour kind_colours[FLAME_KINDS] = {
	[FLAME_USER] = {163, 204, 240},     [FLAME_KERNEL] = {250, 193, 128},
	[FLAME_MODULE] = {142, 215, 172},   [FLAME_IDLE] = {232, 234, 237},
	[FLAME_RECORDER] = {228, 221, 200}, [FLAME_OTHER] = {214, 218, 224},
};
static const struct colour white = {255, 255, 255}, more = {245, 111, 102}, less = {85, 168, 241};

struct box {
	uint32_t node, row;
	double left, width;
};

struct picture {
	FILE *out;
	struct flame flame;
	struct flame_diff diff; /* has no events for one profile */
	const char *event;
	enum flame_unit unit;
	const char *measure; /* see weight_measure */
	struct text remarks; /* its scope, below the graph */
	VECTOR(struct box) boxes;
	uint32_t rows;
	bool is_cut;
};

static void picture_deinit(struct picture *picture)
{
	flame_deinit(&picture->flame);
	flame_diff_deinit(&picture->diff);
	vector_free(&picture->boxes);
	text_deinit(&picture->remarks);
}

static bool compares(const struct picture *picture)
{
	return picture->diff.tests.count;
}

static bool has_drift(const struct picture *picture)
{
	return compares(picture) && fabs(flame_diff_pace(&picture->diff, 0) - 1) >= 0.02;
}

/* Both profiles count, so that what has gone still shows. */
static double size_of(const struct picture *picture, uint32_t node)
{
	if (!compares(picture))
		return (double)call_total(&picture->flame.tree, node)->weight;
	const struct amount *sides = flame_diff_at(&picture->diff, node, 0)->total.sides;
	return sides[OLD].weight + sides[NEW].weight;
}

static struct error *lay_out(struct picture *picture)
{
	const struct call_tree *tree = &picture->flame.tree;
	if (!tree->nodes.rows.count || size_of(picture, 0) <= 0)
		return NULL;
	double scale = (WIDTH - 2 * MARGIN) / size_of(picture, 0);
	double next_left[MAX_ROWS + 1] = {[1] = MARGIN};
	TRY(vector_push(&picture->boxes, (struct box){0, 0, MARGIN, WIDTH - 2 * MARGIN}));
	picture->rows = 1;
	for (struct call_walk walk = {0}; call_tree_step(tree, &walk);) {
		if (walk.leaving)
			continue;
		uint32_t row = call_node_at(tree, walk.node)->depth + 1;
		struct box box = {walk.node, row, next_left[row],
				  size_of(picture, walk.node) * scale};
		next_left[row] += box.width;
		picture->is_cut |= row == MAX_ROWS;
		walk.leaving = row == MAX_ROWS || box.width < NARROWEST_FRAME;
		if (walk.leaving)
			continue;
		next_left[row + 1] = box.left;
		picture->rows = row < picture->rows ? picture->rows : row + 1;
		TRY(vector_push(&picture->boxes, box));
	}
	return NULL;
}

static struct colour blend(struct colour from, struct colour to, double part)
{
	return (struct colour){from.red + (to.red - from.red) * part,
			       from.green + (to.green - from.green) * part,
			       from.blue + (to.blue - from.blue) * part};
}

static struct colour colour_of(const struct picture *picture, uint32_t node)
{
	struct colour grey = kind_colours[FLAME_OTHER];
	if (compares(picture)) {
		const struct flame_change *change = flame_diff_at(&picture->diff, node, 0);
		double old = change->total.sides[OLD].weight,
		       new = change->total.sides[NEW].weight / flame_diff_pace(&picture->diff, 0);
		return change->is_marked ? blend(grey, new > old ? more : less,
						 sqrt(fabs(new - old) / fmax(old, new)))
					 : grey;
	}
	if (!node)
		return grey;
	/* Neighbours differ a little, and a name has the same shade in every picture. */
	const struct flame_frame_key *function = flame_function_at(&picture->flame, node);
	double shade = (double)(hash_bytes(0, function->name, strlen(function->name)) % 32) / 100;
	return blend(kind_colours[flame_location_at(&picture->flame, function->location)->kind],
		     white, shade);
}

static void put_fill(FILE *out, struct colour colour)
{
	fprintf(out, " fill=\"#%02x%02x%02x\"/>", (int)colour.red, (int)colour.green,
		(int)colour.blue);
}

static struct short_text format_weight(const struct picture *picture, struct cell cell)
{
	return picture->unit != UNIT_EVENTS ? format_duration(cell.weight)
					    : group_digits(cell.weight);
}

static void put_amount(const struct picture *picture, uint32_t node)
{
	FILE *out = picture->out;
	if (compares(picture)) {
		const struct flame_change *change = flame_diff_at(&picture->diff, node, 0);
		const struct amount *sides = change->total.sides;
		fprintf(out, "%s to %s, ", format_weight(picture, cell_of_amount(&sides[OLD])).text,
			format_weight(picture, cell_of_amount(&sides[NEW])).text);
		if (sides[OLD].weight > 0)
			fprintf(out, "%+.1f%%", change_percent(&change->total));
		else
			fputs("new", out);
		if (!change->is_marked)
			fputs(has_drift(picture) ? ", taken for drift and noise" : ", within noise",
			      out);
		return;
	}
	struct cell cell = *call_total(&picture->flame.tree, node);
	if (picture->unit == UNIT_SELF_TIME)
		fputs(format_call_time(cell.weight).text, out);
	else if (picture->unit != UNIT_WALL)
		fprintf(out, "%s sample%s", group_digits(cell.count).text, plural(cell.count));
	else
		fputs(format_duration(cell.weight).text, out);
	if (picture->measure) {
		fprintf(out, ", %s ", group_digits(cell.weight).text);
		put_xml(out, picture->measure, SIZE_MAX);
	}
	if (node)
		fprintf(out, ", %.2f%%", cell_percent(cell, *call_total(&picture->flame.tree, 0)));
}

static void put_box(const struct picture *picture, const struct box *box)
{
	FILE *out = picture->out;
	const struct flame_frame_key *function =
		box->node ? flame_function_at(&picture->flame, box->node) : NULL;
	const char *name = function ? function->name : "all";
	uint32_t top = HEADING_HEIGHT + (picture->rows - 1 - box->row) * ROW_HEIGHT;
	fputs("<g><title>", out);
	put_xml(out, name, SIZE_MAX);
	if (function && function->role == ROLE_FUNCTION) {
		fputs(" in ", out);
		put_xml(out, flame_location_at(&picture->flame, function->location)->name,
			SIZE_MAX);
	}
	fputs(" (", out);
	put_amount(picture, box->node);
	fprintf(out, ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\"", box->left,
		top, box->width, ROW_HEIGHT - 1);
	put_fill(out, colour_of(picture, box->node));
	double room = (box->width - 6) / CHARACTER_WIDTH;
	if (room >= 3) {
		fprintf(out, "<text x=\"%.2f\" y=\"%u\">", box->left + 3, top + 12);
		put_xml(out, name, (size_t)room);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

/* From the right edge leftwards. */
static void put_legend_item(FILE *out, int *right, struct colour colour, const char *name)
{
	*right -= 30 + (int)(CHARACTER_WIDTH * (double)strlen(name));
	fprintf(out, "<circle cx=\"%d\" cy=\"38\" r=\"5\"", *right + 20);
	put_fill(out, colour);
	fprintf(out, "<text x=\"%d\" y=\"42\">%s</text>\n", *right + 30, name);
}

static void put_legend(const struct picture *picture)
{
	int right = WIDTH - MARGIN;
	if (compares(picture)) {
		put_legend_item(picture->out, &right, more, "more");
		put_legend_item(picture->out, &right, kind_colours[FLAME_OTHER], "no clear change");
		put_legend_item(picture->out, &right, less, "less");
		return;
	}
	bool is_used[FLAME_KINDS] = {0};
	for (uint32_t i = 0; i < picture->flame.locations.count; i++)
		is_used[flame_location_at(&picture->flame, i)->kind] = true;
	for (int kind = FLAME_OTHER; kind--;) {
		if (is_used[kind])
			put_legend_item(picture->out, &right, kind_colours[kind],
					flame_kind_names[kind]);
	}
}

static struct error *draw(struct picture *picture, const char *title)
{
	FILE *out = picture->out;
	const char *event = visible_copy(&picture->flame.strings, picture->event);
	TRY_ALLOC(event && (title = visible_copy(&picture->flame.strings, title)));
	TRY(lay_out(picture));
	uint32_t bottom = HEADING_HEIGHT + picture->rows * ROW_HEIGHT, height = bottom + MARGIN;
	remarks_for_each(line, &picture->remarks)
		height += ROW_HEIGHT;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" fill=\"#171e2b\">\n"
		"<style>g rect { stroke: #fff; stroke-width: 0.3 } g:hover rect { stroke: #171e2b; stroke-width: 1 }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"23\" font-size=\"15\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	put_xml(out, title, MAX_HEADING_CHARACTERS);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"42\">", MARGIN);
	put_xml(out, event, MAX_HEADING_CHARACTERS / 2);
	fputs(": ", out);
	if (picture->rows)
		put_amount(picture, 0);
	else
		fputs("no samples", out);
	if (has_drift(picture))
		fprintf(out, "; colours allow for a drift of %+.0f%%",
			100 * (flame_diff_pace(&picture->diff, 0) - 1));
	if (picture->is_cut)
		fprintf(out, "; only the first %d rows are drawn", MAX_ROWS);
	fputs("</text>\n", out);
	put_legend(picture);
	vector_for_each(box, &picture->boxes)
		put_box(picture, box);
	remarks_for_each(line, &picture->remarks) {
		fprintf(out, "<text x=\"%d\" y=\"%u\">", MARGIN, bottom += ROW_HEIGHT);
		put_xml(out, line, MAX_REMARK_CHARACTERS);
		fputs("</text>\n", out);
	}
	fputs("</svg>\n", out);
	return NULL;
}

struct error *export_svg(struct report *report)
{
	const struct profile *profile = report->profile;
	const struct selection *selection = report->selection;
	struct picture picture DEINIT(picture_deinit) = {
		.out = report->out,
		.flame = flame_of(flame_is_flat(selection)),
		.event = event_label(selection, selection->columns.items[0].key.event),
		.unit = flame_unit_of(selection, 0),
		.measure = weight_measure(column_event(report, 0)),
	};
	id_list ends CLEANUP_VECTOR = {0};
	TRY(flame_add(&picture.flame, report, &ends));
	for (size_t i = 0; i < ends.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		TRY(cell_matrix_add(&picture.flame.tree.nodes.cells, ends.items[i], 0,
				    group->cell));
	}
	TRY(call_tree_add_up(&picture.flame.tree));
	TRY(flame_link(&picture.flame));
	scope_of_selection(selection, &picture.remarks);
	struct text title DEINIT(text_deinit) = {0};
	add_profile_title(profile, &title);
	return draw(&picture, text_string(&title));
}

struct error *export_svg_diff(struct comparison *comparison, FILE *out)
{
	struct picture picture DEINIT(picture_deinit) = {
		.out = out,
		.event = comparison->events.items[0].name,
		.unit = flame_unit_of(&comparison->sides[NEW].selection,
				      comparison->events.items[0].columns[NEW]),
	};
	TRY(flame_diff_make(&picture.diff, &picture.flame, comparison));
	comparison_describe(comparison, &picture.remarks);
	const char *new = text_string(&comparison->sides[NEW].title);
	return draw(&picture, pool_format(&picture.flame.strings, "From %s to %s",
					  text_string(&comparison->sides[OLD].title),
					  *new ? new : "this profile"));
}
