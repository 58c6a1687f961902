#include "report/aggregate/branch_rows.h"

#include "lib/base/text.h"

static struct code_place place_of(const struct profile *profile, row_id id)
{
	const struct frame *frame = &profile->frames.items[id];
	return (struct code_place){frame->section, frame->address, frame->image, frame->symbol};
}

struct error *edge_rows_build(const struct selection *selection, struct table *edges)
{
	const struct profile *profile = selection->profile;
	*edges = TABLE_OF(struct edge_row);
	vector_for_each(branch, &selection->branches) {
		if (branch->is_range)
			continue;
		struct edge_key key = {place_of(profile, branch->from),
				       place_of(profile, branch->to), branch->event};
		bool is_new;
		struct edge_row *edge = table_upsert(edges, &key, &is_new);
		TRY_ALLOC(edge);
		if (is_new)
			edge->sum = *branch;
		else
			branch_add(&edge->sum, branch);
	}
	return NULL;
}

static struct error *add_range(struct table *sites, struct code_place first, struct code_place last,
			       uint64_t count)
{
	/* Code seldom runs on into the next function, so records are missing between these. */
	if (first.symbol != last.symbol || first.address > last.address)
		return NULL;
	struct branch_site *site = table_upsert(sites, &first, NULL);
	TRY_ALLOC(site);
	site->starts += count;
	TRY_ALLOC(site = table_upsert(sites, &last, NULL));
	site->taken += count;
	return NULL;
}

static struct error *add_to_sites(struct table *sites, const struct profile *profile,
				  const struct branch *branch)
{
	struct code_place from = place_of(profile, branch->from),
			  to = place_of(profile, branch->to);
	/* A system call or an interrupt is no decision of the code that it leaves. */
	bool enters_kernel = profile->images.items[from.image].mode == MODE_USER &&
			     profile->images.items[to.image].mode == MODE_KERNEL;
	if (!from.symbol || enters_kernel)
		return NULL;
	if (branch->is_range)
		return add_range(sites, from, to, branch->count);
	/* The entries of a call stack count samples, and not branches. */
	if (strstr(or_empty(profile->events.items[branch->event].branch_kinds), "stack"))
		return NULL;
	struct branch_site *site = table_upsert(sites, &from, NULL);
	TRY_ALLOC(site);
	site->frame = branch->from;
	branch_add(&site->sum, branch);
	return NULL;
}

static int compare_sites(const void *left, const void *right)
{
	const struct code_place *a = left, *b = right;
	return a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol)
				      : COMPARE(a->address, b->address);
}

struct error *branch_sites_build(const struct selection *selection, branch_sites *sites)
{
	struct table found DEINIT(table_deinit) = TABLE_OF(struct branch_site);
	vector_for_each(branch, &selection->branches)
		TRY(add_to_sites(&found, selection->profile, branch));
	for (size_t i = 0; i < found.count; i++)
		TRY(vector_push(sites, *(struct branch_site *)table_at(&found, i)));
	vector_sort(sites, compare_sites);
	/* Each range ends in the function where it began, so this is 0 between functions. */
	uint64_t passing = 0;
	vector_for_each(site, sites) {
		site->reached = passing + site->starts;
		passing = site->reached - site->taken;
	}
	return NULL;
}

struct branch_site branch_sites_find(const branch_sites *sites, row_id symbol, uint64_t address)
{
	struct code_place wanted = {.address = address, .symbol = symbol};
	size_t low = 0;
	for (size_t high = sites->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (compare_sites(&sites->items[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct branch_site *before = low ? &sites->items[low - 1] : NULL;
	if (before && !compare_sites(before, &wanted))
		return *before;
	return (struct branch_site){wanted,
				    .reached = before ? before->reached - before->taken : 0};
}
