#include "report/aggregate/flat_rows.h"

void flat_rows_deinit(struct flat_rows *flat)
{
	symbol_rows_deinit(&flat->rows);
	grouping_deinit(&flat->details);
}

static struct error *add_group(struct flat_rows *flat, const struct sample_group *group)
{
	struct report *report = flat->rows.report;
	const struct frame *frame = group_frame(report->profile, group);
	uint64_t base = report->profile->images.items[frame->image].base;
	uint32_t index;
	TRY(symbol_rows_find(&flat->rows, group->key.app, frame, &index));
	TRY_ALLOC(
		grouping_add(&flat->rows.symbols, &symbol_row_at(&flat->rows, index)->key, group));
	if (!report->options->details)
		return NULL;
	struct detail_key key = {frame->section, base + frame->address, index};
	struct detail_row *detail = grouping_add(&flat->details, &key, group);
	TRY_ALLOC(detail);
	if (frame->file) {
		detail->file = frame->file;
		detail->line = frame->line;
	}
	return NULL;
}

static int compare_details(const void *left, const void *right, const void *context)
{
	(void)context;
	const struct detail_key *a = left, *b = right;
	int order = COMPARE(a->owner, b->owner);
	order = order ? order : strcmp(or_empty(a->section), or_empty(b->section));
	return order ? order : COMPARE(a->address, b->address);
}

static struct error *sort_rows(struct flat_rows *flat)
{
	TRY(symbol_rows_sort(&flat->rows));
	TRY(grouping_sort(&flat->details, compare_details, NULL));
	for (size_t i = flat->details.order.count; i--;) {
		const struct detail_row *detail = flat->details.order.items[i];
		struct symbol_row *owner = table_at(&flat->rows.symbols.rows, detail->key.owner);
		owner->first_detail = i;
		owner->detail_count++;
		flat->rows.has_wide_addresses |= detail->key.address > UINT32_MAX;
	}
	return NULL;
}

struct error *flat_rows_build(struct flat_rows *flat, struct report *report)
{
	*flat = (struct flat_rows){symbol_rows_of(report),
				   GROUPING_OF(struct detail_row, report->selection)};
	selection_for_each(group, report->selection)
		TRY(add_group(flat, group));
	TRY(sort_rows(flat));
	symbol_rows_choose(&flat->rows);
	return NULL;
}
