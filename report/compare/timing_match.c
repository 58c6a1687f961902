#include "report/compare/timing_match.h"

#include "lib/symbols/elf/demangle.h"
#include "report/common/labels.h"
#include "report/compare/file_match.h"
#include "report/compare/stable_names.h"

struct matched_probe {
	struct timed_function_key stable; /* NULLs if the specification leaves it out */
	uint32_t function, run;           /* indexes in the functions, and in that one's runs */
};

struct known_run {
	struct known_run_key {
		uint32_t function, side;
		row_id run;
	} key;
	uint32_t index; /* in the function's runs */
};

struct matcher {
	struct timing_match *match;
	const struct comparison *comparison;
	struct file_match files;
	struct table runs;
	VECTOR(struct matched_probe) probes[SIDES];
};

static void matcher_deinit(struct matcher *matcher)
{
	file_match_deinit(&matcher->files);
	table_deinit(&matcher->runs);
	for (enum side side = OLD; side < SIDES; side++)
		vector_free(&matcher->probes[side]);
}

void timing_match_deinit(struct timing_match *match)
{
	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < match->functions.count; i++) {
			struct timed_function *function = table_at(&match->functions, i);
			vector_for_each(run, &function->sides[side].runs)
				vector_free(&run->row.buckets);
			vector_free(&function->sides[side].runs);
			vector_free(&function->sides[side].all.buckets);
		}
		calls_view_deinit(&match->views[side]);
	}
	table_deinit(&match->functions);
	pool_deinit(&match->strings);
}

/* The probe's function, without what differs between builds. */
static struct error *stable_symbol(struct pool *strings, const struct probe *probe,
				   struct symbol *symbol)
{
	struct text name DEINIT(text_deinit) = {0}, demangled DEINIT(text_deinit) = {0};
	stable_function_name(probe->name, &name);
	TRY(text_check(&name));
	*symbol = (struct symbol){.name = pool_intern(strings, text_string(&name))};
	TRY_ALLOC(symbol->name);
	if (demangle(symbol->name, &demangled))
		TRY_ALLOC(symbol->demangled = pool_intern(strings, text_string(&demangled)));
	return NULL;
}

static struct error *name_probe(struct pool *strings, const struct probe *probe,
				struct timed_function_key *stable)
{
	struct symbol symbol;
	TRY(stable_symbol(strings, probe, &symbol));
	bool is_kernel = probe->in_kernel && !probe->module && probe->kind != PROBE_SYSCALL;
	struct image image = {.kind = is_kernel ? IMAGE_KERNEL : IMAGE_FILE,
			      .name = or_empty(probe->image),
			      .module = probe->module};
	struct text text DEINIT(text_deinit) = {0};
	stable_image_name(&image, &text);
	TRY(text_check(&text));
	*stable = (struct timed_function_key){pool_intern(strings, text_string(&text)),
					      symbol_readable_name(&symbol)};
	TRY_ALLOC(stable->image);
	return NULL;
}

static struct error *read_side(struct matcher *matcher, enum side side)
{
	const struct compared_profile *from = &matcher->comparison->sides[side];
	struct calls_view *view = &matcher->match->views[side];
	view->report = (struct report){.options = &from->query.shown, .profile = &from->profile};
	view->selected = &from->query.selected;
	struct selection_options unlisted = from->query.selected;
	unlisted.included_symbols = unlisted.excluded_symbols = (string_list){0};
	TRY(timing_rows_make(&from->profile, &unlisted, 0, CALLS_BY_FUNCTION, &view->rows));
	TRY(vector_extend_to(&matcher->probes[side], from->profile.probes.count));
	vector_for_each(row, &view->rows.sorted) {
		struct timed_function_key *stable =
			&matcher->probes[side].items[(*row)->key.probe].stable;
		TRY(name_probe(&matcher->match->strings, timing_row_probe(view, *row), stable));
		TRY(file_match_add_code(&matcher->files, side, stable->image, NULL, stable->name,
					(double)(*row)->sum.calls + 1));
	}
	return NULL;
}

static struct error *find_run(struct matcher *matcher, struct known_run_key key, uint32_t *index)
{
	struct timed_function *function = table_at(&matcher->match->functions, key.function);
	struct timed_side *side = &function->sides[key.side];
	bool is_new;
	struct known_run *known = table_upsert(&matcher->runs, &key, &is_new);
	TRY_ALLOC(known);
	*index = known->index = is_new ? (uint32_t)side->runs.count : known->index;
	return is_new ? vector_push(&side->runs, (struct timed_run){.run = key.run}) : NULL;
}

static struct error *add_probe(struct matcher *matcher, enum side side, const struct probe *probe)
{
	struct timing_match *match = matcher->match;
	struct calls_view *view = &match->views[side];
	row_id id = profile_id_of(probe, &view->report.profile->probes);
	struct matched_probe *probes = matcher->probes[side].items;
	struct timed_function_key key = probes[view->rows.same_probes.items[id]].stable;
	if (!key.name)
		return NULL;
	key.image = file_match_name(&matcher->files, key.image);
	struct timed_function *function = table_upsert(&match->functions, &key, NULL);
	TRY_ALLOC(function);
	struct symbol symbol;
	TRY(stable_symbol(&match->strings, probe, &symbol));
	TRY_ALLOC(function->name = function_label(&view->report, &symbol));
	function->image = or_empty(probe_image_label(&view->report, probe));
	function->is_syscall = probe->kind == PROBE_SYSCALL;
	function->in_kernel = function->is_syscall || probe->in_kernel;
	symbol.aliases = probe->name;
	function->is_chosen |=
		symbol_passes_lists(&matcher->comparison->sides[side].query.selected, &symbol);
	probes[id].function = table_index(&match->functions, function);
	return find_run(matcher, (struct known_run_key){probes[id].function, side, probe->run},
			&probes[id].run);
}

/* The two sums that a timing belongs to. False if the specification leaves it out. */
static bool find_sums(const struct matcher *matcher, enum side side, row_id timing,
		      struct timing_row *sums[2])
{
	const struct timing_rows *rows = &matcher->match->views[side].rows;
	if (!rows->row_of_timing.items[timing])
		return false;
	const struct matched_probe *probe =
		&matcher->probes[side].items[rows->profile->timings.items[timing].probe];
	struct timed_function *function = table_at(&matcher->match->functions, probe->function);
	sums[0] = &function->sides[side].all;
	sums[1] = &function->sides[side].runs.items[probe->run].row;
	return true;
}

static struct error *add_side(struct matcher *matcher, enum side side)
{
	const struct timing_rows *rows = &matcher->match->views[side].rows;
	const struct profile *profile = rows->profile;
	struct timing_row *sums[2];
	profile_for_each(probe, &profile->probes)
		TRY(add_probe(matcher, side, probe));
	profile_for_each(timing, &profile->timings) {
		if (!find_sums(matcher, side, profile_id_of(timing, &profile->timings), sums))
			continue;
		timing_add(&sums[0]->sum, timing);
		timing_add(&sums[1]->sum, timing);
	}
	profile_for_each(bucket, &profile->buckets) {
		if (bucket->least >= INT64_MAX || !find_sums(matcher, side, bucket->timing, sums))
			continue;
		TRY(vector_push(&sums[0]->buckets, *bucket));
		TRY(vector_push(&sums[1]->buckets, *bucket));
	}
	return NULL;
}

static struct error *finish_side(struct matcher *matcher, enum side side)
{
	struct timing_match *match = matcher->match;
	const struct timing_rows *rows = &match->views[side].rows;
	/* A system call has a probe only once it is made, so a run without one made it 0 times. */
	id_list syscall_runs CLEANUP_VECTOR = {0};
	profile_for_each(probe, &rows->profile->probes) {
		if (probe->kind == PROBE_SYSCALL &&
		    (!syscall_runs.count ||
		     syscall_runs.items[syscall_runs.count - 1] != probe->run))
			TRY(vector_push(&syscall_runs, probe->run));
	}
	for (size_t i = 0; i < match->functions.count; i++) {
		struct timed_function *function = table_at(&match->functions, i);
		struct timed_side *own = &function->sides[side];
		for (size_t j = 0; function->is_syscall && j < syscall_runs.count; j++)
			TRY(find_run(
				matcher,
				(struct known_run_key){(uint32_t)i, side, syscall_runs.items[j]},
				&(uint32_t){0}));
		own->all.is_exact = true;
		vector_sort(&own->all.buckets, compare_buckets);
		vector_for_each(run, &own->runs)
			vector_sort(&run->row.buckets, compare_buckets);
	}
	vector_for_each(row, &rows->sorted) {
		struct timed_function *function = table_at(
			&match->functions, matcher->probes[side].items[(*row)->key.probe].function);
		function->sides[side].all.is_exact &= (*row)->is_exact;
	}
	return NULL;
}

struct error *timing_match_make(struct timing_match *match, const struct comparison *comparison)
{
	match->functions = TABLE_OF(struct timed_function);
	struct matcher matcher DEINIT(matcher_deinit) = {.match = match,
							 .comparison = comparison,
							 .files = file_match_of(&match->strings),
							 .runs = TABLE_OF(struct known_run)};
	for (enum side side = OLD; side < SIDES; side++)
		TRY(read_side(&matcher, side));
	TRY(file_match_finish(&matcher.files));
	for (enum side side = OLD; side < SIDES; side++)
		TRY(add_side(&matcher, side));
	for (enum side side = OLD; side < SIDES; side++)
		TRY(finish_side(&matcher, side));
	return NULL;
}
