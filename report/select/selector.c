/* Applies the filters once to each row of the profile's tables, so that a sample needs only
 * look-ups. */
#include "report/select/selector.h"

#include "report/load/function_names.h"

struct first_with_name {
	const char *key;
	row_id id;
};

void selector_deinit(struct selector *selector)
{
	vector_free(&selector->event_columns);
	vector_free(&selector->tallies);
	vector_free(&selector->apps);
	vector_free(&selector->image_matches);
	vector_free(&selector->wanted_symbols);
	vector_free(&selector->wanted_labels);
	vector_free(&selector->host_runs);
	vector_free(&selector->stand_in_stacks);
	vector_free(&selector->sums);
	vector_free(&selector->sum_places);
	table_deinit(&selector->columns);
	wait_ends_deinit(&selector->wait_ends);
}

static struct error *find_unmatched(struct selection *selection, const struct name_index *index,
				    const string_list *names)
{
	if (!names->count)
		return NULL;
	bool *fits CLEANUP(free) = calloc(names->count, sizeof(bool));
	TRY_ALLOC(fits);
	profile_for_each(symbol, &selection->profile->symbols)
		name_index_match(index, names, symbol, fits);
	for (size_t i = 0; i < names->count; i++) {
		if (!fits[i])
			selection->unmatched_symbol = names->items[i];
	}
	return NULL;
}

bool symbol_passes_lists(const struct selection_options *options, const struct symbol *symbol)
{
	return (!options->included_symbols.count ||
		name_index_match(&options->included_index, &options->included_symbols, symbol,
				 NULL)) &&
	       !name_index_match(&options->excluded_index, &options->excluded_symbols, symbol,
				 NULL);
}

bool selection_wants_symbol(const struct selection *selection, row_id symbol)
{
	return symbol_passes_lists(selection->options, &selection->profile->symbols.items[symbol]);
}

/* A stack comes after its parent, so one pass does. */
static struct error *find_focus(struct selection *selection)
{
	const struct profile *profile = selection->profile;
	bool *in_focus CLEANUP(free) = calloc(profile->symbols.count, sizeof(bool));
	TRY_ALLOC(in_focus);
	for (row_id id = 1; id < profile->symbols.count; id++)
		in_focus[id] =
			symbol_is_called(&profile->symbols.items[id], selection->options->focus);
	TRY(vector_extend_to(&selection->focus_calls, profile->stacks.count));
	row_id *calls = selection->focus_calls.items;
	profile_for_each(stack, &profile->stacks) {
		row_id id = profile_id_of(stack, &profile->stacks);
		calls[id] = calls[stack->parent];
		if (!calls[id] && in_focus[profile->frames.items[stack->frame].symbol])
			calls[id] = id;
	}
	return NULL;
}

static struct error *choose_code(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	const struct selection_options *options = selector->options;
	struct table firsts DEINIT(table_deinit) = TABLE_OF(struct first_with_name);
	TRY(vector_extend_to(&selector->apps, 1));
	profile_for_each(app, &profile->apps) {
		struct first_with_name *first = table_upsert(&firsts, &app->path, NULL);
		TRY_ALLOC(first);
		row_id id = profile_id_of(app, &profile->apps);
		if (!first->id || profile->apps.items[first->id].kind != app->kind)
			first->id = id;
		TRY(vector_push(
			&selector->apps,
			(struct app_choice){first->id, spec_match_app(options->spec, app)}));
	}
	TRY(vector_extend_to(&selector->image_matches, 1));
	profile_for_each(image, &profile->images)
		TRY(vector_push(&selector->image_matches, spec_match_image(options->spec, image)));
	for (row_id id = 0; id < profile->symbols.count; id++) {
		bool wanted = options->lists_choose_rows ||
			      selection_wants_symbol(selector->selection, id);
		TRY(vector_push(&selector->wanted_symbols, wanted));
	}
	for (row_id set = 0; options->spec->labels.count && set < profile->labels.count; set++)
		TRY(vector_push(&selector->wanted_labels,
				spec_wants_labels(options->spec, profile, set)));
	return options->focus ? find_focus(selector->selection) : NULL;
}

static struct error *find_host_runs(struct selector *selector)
{
	struct table firsts DEINIT(table_deinit) = TABLE_OF(struct first_with_name);
	TRY(vector_push(&selector->host_runs, 0));
	profile_for_each(run, &selector->profile->runs) {
		struct first_with_name *first = table_upsert(&firsts, &run->host, NULL);
		TRY_ALLOC(first);
		first->id = first->id ? first->id : profile_id_of(run, &selector->profile->runs);
		TRY(vector_push(&selector->host_runs, first->id));
	}
	return NULL;
}

/*
 * Maps each stack to the first with the same leaf image or function. Otherwise --by=time would need
 * a sample group for nearly every sample, and -l one for each address.
 */
static struct error *find_stand_in_stacks(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	bool by_function = selector->options->detail == LEAF_FUNCTIONS;
	size_t by_image = 4 * profile->images.count;
	id_list firsts CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&firsts, by_image + 2 * profile->symbols.count));
	TRY(vector_reserve(&selector->stand_in_stacks, profile->stacks.count));
	TRY(vector_push(&selector->stand_in_stacks, 0));
	profile_for_each(stack, &profile->stacks) {
		const struct frame *frame = &profile->frames.items[stack->frame];
		size_t kind =
			by_function && frame->symbol
				? by_image + 2 * (size_t)frame->symbol
				: 4 * (size_t)frame->image +
					  (profile->symbols.items[frame->symbol].named ? 2 : 0);
		row_id id = profile_id_of(stack, &profile->stacks);
		row_id *first = &firsts.items[kind + frame->idle];
		*first = *first ? *first : id;
		row_id image = profile->frames.items[profile->stacks.items[*first].frame].image;
		TRY(vector_push(&selector->stand_in_stacks, image == frame->image ? *first : id));
	}
	return NULL;
}

struct error *selector_choose_rows(struct selector *selector)
{
	const struct selection_options *options = selector->options;
	TRY(choose_code(selector));
	if (options->needed & BY_HOST)
		TRY(find_host_runs(selector));
	if (options->detail != WHOLE_STACKS && !options->focus)
		TRY(find_stand_in_stacks(selector));
	TRY(find_unmatched(selector->selection, &options->included_index,
			   &options->included_symbols));
	return find_unmatched(selector->selection, &options->excluded_index,
			      &options->excluded_symbols);
}
